import pytest
from playwright.sync_api import expect
from widgets.lab import PANELS, explorer, type_into_slider

pytestmark = pytest.mark.browser


def test_each_panel_follows_its_controls_in_jupyterlab(tmp_path):
    expect.set_options(timeout=60_000)
    with explorer(tmp_path) as page:
        expect(page.locator("[data-mime-type*='error']")).to_have_count(0)
        browse, reconstruction, spoil, errors = (page.locator(f".palmlib-{name}") for name in PANELS)

        browse.locator("select").select_option("0005")
        type_into_slider(page, "browse", "Placing", 8)
        expect(browse).to_contain_text("Palm 0005, session 2, sample 2")
        expect(browse.locator("img")).to_have_count(8)

        before = reconstruction.get_by_alt_text("reconstruction").get_attribute("src")
        type_into_slider(page, "reconstruction", "Cu", 0.5)
        expect(reconstruction).to_contain_text("At Cu 0.50")
        expect(reconstruction.get_by_alt_text("reconstruction")).not_to_have_attribute("src", before)

        expect(spoil).to_contain_text("accepted")
        spoil.get_by_label("Distortion").select_option("overexposure")
        type_into_slider(page, "spoil", "Level", 1)
        expect(spoil).to_contain_text("rejected, saturated")

        errors.get_by_role("button", name="impostor").click()
        type_into_slider(page, "errors", "Worst", 2)
        expect(errors).to_contain_text("Impostor pair 2")
        assert errors.locator("img").evaluate_all("all => all.map(img => img.naturalWidth)")[-3:] == [32] * 3
