# conda env create -f environment.yml && conda activate palmlib
name: palmlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - -r requirements.lock
      - -e .
