/* A GenTL producer for tests: one camera, no network, whose frames show which LEDs were on.
 *
 * Like a real camera, it fixes a frame's content when the exposure starts and delivers it later, and frames
 * already under way survive a restart. Pixel 0 holds the LEDs that were on, as bits; pixel 1 counts frames.
 * Tests steer it through the exported `bench`, whose fields bench.py mirrors. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { OK = 0, NOT_IMPLEMENTED = -1003, IN_USE = -1004, IO = -1010, TIMEOUT = -1011, NOT_AVAILABLE = -1014 };
enum { STRING = 1, INT32 = 5, UINT32 = 6, UINT64 = 8, PTR = 10, BOOL8 = 11, SIZET = 12 };
enum { MONO8 = 0x01080001, MONO10 = 0x01100003, MONO12 = 0x01100005, MONO16 = 0x01100007 };
/* The camera's registers, 8 bytes each, in the order of REGISTERS in bench.py. */
enum {
  WIDTH, HEIGHT, PIXEL_FORMAT, PAYLOAD_SIZE, START, STOP, EXPOSURE, GAIN, TRIGGER_SELECTOR, TRIGGER_MODE,
  TRIGGER_SOURCE, TRIGGER, LATCH, LATCHED, LINE_SELECTOR, LINE_MODE, LINE_SOURCE, LINE_INVERTER,
  OUTPUT_SELECTOR, OUTPUT_VALUE, REGISTERS
};
enum { LINES = 4, XML_ADDRESS = 0x10000, MOST = 64 };

struct {
  int64_t leds;             /* bits: red, green, blue, nir */
  int64_t dead;             /* LEDs that stay dark */
  int64_t ambient;          /* stray light, in the units of BRIGHTNESS */
  int64_t latency_us;       /* from the end of an exposure to its delivery */
  int64_t period_us;        /* between frames without a trigger */
  int64_t padding;          /* bytes after each row */
  int64_t stale;            /* set it to slip in this many frames taken long ago, with no LED on */
  int64_t fault_after;      /* frames until `fault` begins */
  int64_t fault;            /* see below */
  int64_t ignores_exposure, ignores_trigger_mode, host_timestamps;
  int64_t width, height;
  char xml[32768];
} bench;
enum { HEALTHY, SILENT, INCOMPLETE, UNPLUGGED };

/* Thousandths of full scale for each millisecond of exposure. */
static const int64_t BRIGHTNESS[LINES] = {40, 25, 15, 30};

typedef struct { int64_t leds, exposure, started, due, number; } Shot;
typedef struct { uint8_t *data; size_t size; void *context; int queued, incomplete; Shot shot; } Buffer;

static int64_t registers[REGISTERS], line_mode[LINES], line_source[LINES], inverted[LINES], output[LINES];
static Shot pending[MOST];
static Buffer buffers[MOST];
static int pending_count, buffer_count, is_open, running, frame_count;
static int64_t next_start;
static char system_, interface_, device_, remote_, stream_, event_;

static int64_t now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000LL + t.tv_nsec / 1000;
}

static int failing(int fault) { return bench.fault == fault && bench.fault_after <= 0; }
static size_t row_bytes(void) { return registers[WIDTH] * (registers[PIXEL_FORMAT] == MONO8 ? 1 : 2); }
static size_t payload(void) { return (row_bytes() + bench.padding) * registers[HEIGHT]; }

static void expose(int64_t leds, int64_t started) {
  int64_t exposure = registers[EXPOSURE];
  if (pending_count < MOST)
    pending[pending_count++] = (Shot){leds, exposure, started, started + exposure + bench.latency_us, frame_count++};
}

/* Start every exposure that is due by now. Call it before the LEDs change. */
void start_due_exposures(void) {
  for (; bench.stale > 0; bench.stale--) expose(0, now() - 1000000);
  if (!running || (registers[TRIGGER_MODE] && !bench.ignores_trigger_mode)) return;
  int64_t period = bench.period_us > registers[EXPOSURE] ? bench.period_us : registers[EXPOSURE];
  for (; next_start <= now(); next_start += period)
    if (pending_count < 8) expose(bench.leds & ~bench.dead, next_start);
}

static void drive_lines(void) {
  for (int line = 0; line < LINES; line++)
    if (line_mode[line] && line_source[line]) {
      int64_t on = output[line_source[line] - 1] ^ inverted[line];
      bench.leds = (bench.leds & ~(1 << line)) | on << line;
    }
}

static void paint(Buffer *buffer) {
  int64_t format = registers[PIXEL_FORMAT], light = bench.ambient, width = registers[WIDTH];
  int64_t full = format == MONO8 ? 255 : format == MONO10 ? 1023 : format == MONO12 ? 4095 : 65535;
  for (int led = 0; led < LINES; led++) light += (buffer->shot.leds >> led & 1) * BRIGHTNESS[led];
  memset(buffer->data, 0xff, buffer->size);
  for (int64_t y = 0; y < registers[HEIGHT]; y++) {
    uint8_t *row = buffer->data + y * (row_bytes() + bench.padding);
    for (int64_t x = 0; x < width; x++) {
      /* A black level of 2%, and light that falls to a half from left to right. */
      int64_t value = full / 50 + full * light * buffer->shot.exposure * (2 * width - x) / (2000000 * width);
      if (value > full) value = full;
      if (y == 0 && x < 2) value = x ? buffer->shot.number % 256 : buffer->shot.leds;
      if (format == MONO8) row[x] = value;
      else row[2 * x] = value & 255, row[2 * x + 1] = value >> 8;
    }
  }
}

/* GenTL's way to answer: the type and size always, the value only if there is room for it. */
static int put(int32_t kind, const void *value, size_t bytes, int32_t *type, void *out, size_t *size) {
  if (type) *type = kind;
  if (out) memcpy(out, value, bytes < *size ? bytes : *size);
  *size = bytes;
  return OK;
}
#define ANSWER int32_t *type, void *out, size_t *size
#define TEXT(text) put(STRING, text, strlen(text) + 1, type, out, size)
#define VALUE(kind, c_type, value) put(kind, &(c_type){value}, sizeof(c_type), type, out, size)
#define SIZE(value) VALUE(SIZET, size_t, value)
#define FLAG(value) VALUE(BOOL8, uint8_t, value)
#define ID(text) put(STRING, text, sizeof text, NULL, out, size)

static int describe(int32_t what, ANSWER) { return TEXT(what == 3 || what == 4 ? "Custom" : "bench"); }

static int describe_device(int32_t what, ANSWER) {
  if (what == 5) return VALUE(INT32, int32_t, 1);
  return what > 8 ? NOT_AVAILABLE : TEXT(what == 7 ? "0042" : what == 3 ? "Custom" : "bench");
}

int GCInitLib(void) { return is_open++ ? (is_open = 1, IN_USE) : OK; }
int GCCloseLib(void) { return is_open = 0; }
int GCGetInfo(int32_t what, ANSWER) {
  return what < 8 ? describe(what, type, out, size) : VALUE(UINT32, uint32_t, what == 9 ? 1 : what == 10 ? 5 : 0);
}
int GCGetLastError(int32_t *code, char *out, size_t *size) { return *code = IO, ID("refused by the test camera"); }
int TLOpen(void **handle) { return *handle = &system_, OK; }
int TLClose(void *h) { return OK; }
int TLGetInfo(void *h, int32_t what, ANSWER) { return GCGetInfo(what, type, out, size); }
int TLUpdateInterfaceList(void *h, uint8_t *changed, uint64_t timeout) { return OK; }
int TLGetNumInterfaces(void *h, uint32_t *count) { return *count = 1, OK; }
int TLGetInterfaceID(void *h, uint32_t index, char *out, size_t *size) { return ID("bench"); }
int TLGetInterfaceInfo(void *h, const char *id, int32_t what, ANSWER) { return describe(what, type, out, size); }
int TLOpenInterface(void *h, const char *id, void **handle) { return *handle = &interface_, OK; }
int IFClose(void *h) { return OK; }
int IFGetInfo(void *h, int32_t what, ANSWER) { return describe(what, type, out, size); }
int IFUpdateDeviceList(void *h, uint8_t *changed, uint64_t timeout) { return OK; }
int IFGetNumDevices(void *h, uint32_t *count) { return *count = !failing(UNPLUGGED), OK; }
int IFGetDeviceID(void *h, uint32_t index, char *out, size_t *size) { return ID("bench"); }
int IFGetDeviceInfo(void *h, const char *id, int32_t what, ANSWER) { return describe_device(what, type, out, size); }
int DevGetInfo(void *h, int32_t what, ANSWER) { return describe_device(what, type, out, size); }
int DevGetPort(void *h, void **handle) { return *handle = &remote_, OK; }
int DevGetNumDataStreams(void *h, uint32_t *count) { return *count = 1, OK; }
int DevGetDataStreamID(void *h, uint32_t index, char *out, size_t *size) { return ID("bench"); }
int DevOpenDataStream(void *h, const char *id, void **handle) { return *handle = &stream_, OK; }
int DevClose(void *h) { return OK; }

int IFOpenDevice(void *h, const char *id, int32_t access, void **handle) {
  memset(registers, 0, sizeof registers);
  for (int i = 0; i < LINES; i++) line_mode[i] = line_source[i] = inverted[i] = output[i] = 0;
  registers[WIDTH] = bench.width, registers[HEIGHT] = bench.height;
  registers[PIXEL_FORMAT] = MONO8, registers[EXPOSURE] = 1000, registers[GAIN] = 6;
  pending_count = buffer_count = running = 0;
  return *handle = &device_, OK;
}

int GCGetPortInfo(void *h, int32_t what, ANSWER) {
  return what >= 5 && what <= 10 ? FLAG(what == 5 || what == 7 || what == 8) : TEXT("Device");
}
int GCGetNumPortURLs(void *h, uint32_t *count) { return *count = 1, OK; }
int GCGetPortURLInfo(void *h, uint32_t index, int32_t what, ANSWER) {
  char url[64];
  snprintf(url, sizeof url, "local:bench.xml;%x;%zx", XML_ADDRESS, strlen(bench.xml));
  return what ? NOT_AVAILABLE : TEXT(url);
}

static int64_t *selected(uint64_t address) {
  switch (address / 8) {
    case LINE_MODE: return &line_mode[registers[LINE_SELECTOR]];
    case LINE_SOURCE: return &line_source[registers[LINE_SELECTOR]];
    case LINE_INVERTER: return &inverted[registers[LINE_SELECTOR]];
    case OUTPUT_VALUE: return &output[registers[OUTPUT_SELECTOR]];
    default: return &registers[address / 8];
  }
}

int GCReadPort(void *h, uint64_t address, void *out, size_t *size) {
  if (failing(UNPLUGGED) && h == &remote_) return IO;
  registers[PAYLOAD_SIZE] = payload();
  memcpy(out, address >= XML_ADDRESS ? (void *)(bench.xml + address - XML_ADDRESS) : selected(address), *size);
  return OK;
}

int GCWritePort(void *h, uint64_t address, const void *in, size_t *size) {
  if (failing(UNPLUGGED)) return IO;
  start_due_exposures();
  switch (address / 8) {
    case START: running = 1, next_start = now(); break;
    case STOP: running = 0; break;
    case LATCH: registers[LATCHED] = now(); break;
    case TRIGGER:
      if (running && registers[TRIGGER_MODE] && registers[TRIGGER_SOURCE]) expose(bench.leds & ~bench.dead, now());
      break;
    default:
      if (address / 8 != EXPOSURE || !bench.ignores_exposure) memcpy(selected(address), in, 8);
      registers[EXPOSURE] -= registers[EXPOSURE] % 10;
      drive_lines();
  }
  return OK;
}

int GCRegisterEvent(void *h, int32_t kind, void **handle) {
  return h == &stream_ && kind == 1 ? (*handle = &event_, OK) : NOT_IMPLEMENTED;
}
int GCUnregisterEvent(void *h, int32_t kind) { return OK; }
int EventFlush(void *h) { return OK; }
int EventKill(void *h) { return OK; }
int EventGetInfo(void *h, int32_t what, ANSWER) { return what ? SIZE(what < 3 ? 0 : 16) : VALUE(INT32, int32_t, 1); }

int EventGetData(void *h, void *out, size_t *size, uint64_t timeout_ms) {
  for (int64_t deadline = now() + timeout_ms * 1000;; nanosleep(&(struct timespec){0, 300000}, NULL)) {
    if (failing(UNPLUGGED)) return IO;
    start_due_exposures();
    if (failing(SILENT)) pending_count = 0;
    for (Buffer *buffer = buffers; buffer < buffers + buffer_count; buffer++)
      if (buffer->queued && pending_count && pending[0].due <= now()) {
        buffer->shot = pending[0], buffer->queued = 0, buffer->incomplete = failing(INCOMPLETE);
        memmove(pending, pending + 1, --pending_count * sizeof(Shot));
        paint(buffer);
        bench.fault_after--;
        return put(0, (void *[]){buffer, buffer->context}, 2 * sizeof(void *), NULL, out, size);
      }
    if (now() >= deadline) return TIMEOUT;
  }
}

int DSAnnounceBuffer(void *h, void *data, size_t size, void *context, void **handle) {
  buffers[buffer_count] = (Buffer){.data = data, .size = size, .context = context};
  return *handle = &buffers[buffer_count++], OK;
}
int DSRevokeBuffer(void *h, Buffer *buffer, void **data, void **context) {
  if (data) *data = buffer->data;
  if (context) *context = buffer->context;
  return buffer_count = 0, OK; /* harvesters revokes them all together */
}
int DSQueueBuffer(void *h, Buffer *buffer) { return buffer->queued = 1, OK; }
int DSFlushQueue(void *h, int32_t how) {
  for (int i = 0; i < buffer_count; i++) buffers[i].queued = 0;
  return OK;
}
int DSStartAcquisition(void *h, int32_t flags, uint64_t count) { return failing(UNPLUGGED) ? IO : OK; }
int DSStopAcquisition(void *h, int32_t flags) { return failing(UNPLUGGED) ? IO : OK; }
int DSClose(void *h) { return OK; }

int DSGetInfo(void *h, int32_t what, ANSWER) {
  switch (what) {
    case 0: case 10: return TEXT("Custom");
    case 7: return SIZE(payload());
    case 9: return FLAG(1);
    case 12: return SIZE(1);
    default: return NOT_AVAILABLE;
  }
}

int DSGetBufferInfo(void *h, Buffer *buffer, int32_t what, ANSWER) {
  switch (what) {
    case 0: return VALUE(PTR, void *, buffer->data);
    case 1: case 9: return SIZE(buffer->size);
    case 2: return VALUE(PTR, void *, buffer->context);
    case 3: return VALUE(UINT64, uint64_t, bench.host_timestamps ? 1 : buffer->shot.started);
    case 7: return FLAG(buffer->incomplete);
    case 10: return SIZE(registers[WIDTH]);
    case 11: return SIZE(registers[HEIGHT]);
    case 14: return SIZE(bench.padding);
    case 19: return SIZE(1);
    case 20: return VALUE(UINT64, uint64_t, registers[PIXEL_FORMAT]);
    case 30: return FLAG(0);
    default: return NOT_AVAILABLE;
  }
}

/* The loader insists on these. */
#define UNUSED(name) int name(void) { return NOT_IMPLEMENTED; }
UNUSED(GCGetPortURL) UNUSED(EventGetDataInfo) UNUSED(DSAllocAndAnnounceBuffer) UNUSED(DSGetBufferID)
UNUSED(GCReadPortStacked) UNUSED(GCWritePortStacked) UNUSED(DSGetBufferChunkData) UNUSED(IFGetParentTL)
UNUSED(DevGetParentIF) UNUSED(DSGetParentDev) UNUSED(DSGetNumBufferParts) UNUSED(DSGetBufferPartInfo)
UNUSED(DSAnnounceCompositeBuffer) UNUSED(DSGetNumFlows) UNUSED(DSGetFlowInfo) UNUSED(DSGetNumBufferSegments)
UNUSED(DSGetBufferSegmentInfo)
