// From a camera's bytes to the int8 input of a network, and a mask of its bright pixels. Both are
// prepared once, and need no heap and no float image.
#include <lanewise_c.h>
#include <stdio.h>

enum { kSide = 48, kPixels = kSide * kSide, kColours = 3 };

static uint8_t frame[kPixels][kColours];
static int8_t normalised[kPixels][kColours];
static bool is_bright[kPixels];

static const float mean[kColours] = {0.485F, 0.456F, 0.406F};
static const float deviation[kColours] = {0.229F, 0.224F, 0.225F};

// (byte / 255 - mean) / deviation, with the scale 0.02 and the zero point -14. Programs have their
// floats in hexadecimal, as printf's %a gives them.
static const char kNormalise[] =
    "2 float32; div x0 255; sub t0 x1; div t1 x2; quantize t2 0x1.47ae147ae147bp-6 -14";
static const char kThreshold[] =
    "2 float32; dequantize x0 0x1.47ae147ae147bp-6 -14; gt t0 0x1.8p+0";

static const lanewise_plan *normalise, *threshold;

static lanewise_status prepare(void) {
  // lanewise_fused_plan_bytes gives a size that is always enough. The SIMD core needs more.
  static char storage[2][6144];
  const int64_t shape[] = {kPixels, kColours};
  const int64_t one_colour[] = {kColours};

  const lanewise_input colours = {.dtype = lanewise_float32, .rank = 1, .sizes = shape + 1};
  const lanewise_input inputs[] = {
      {.dtype = lanewise_uint8, .rank = 2, .sizes = shape}, colours, colours};
  const lanewise_output image = {.dtype = lanewise_int8, .rank = 2, .sizes = shape};
  const lanewise_status status =
      lanewise_prepare_fused(kNormalise, inputs, 3, &image, 1,
                             (lanewise_memory){storage[0], sizeof(storage[0])}, &normalise);
  if (status.code != lanewise_ok) return status;

  const lanewise_input green = {
      .dtype = lanewise_int8, .rank = 1, .sizes = shape, .strides = one_colour};
  const lanewise_output mask = {.dtype = lanewise_bool, .rank = 1, .sizes = shape};
  return lanewise_prepare_fused(kThreshold, &green, 1, &mask, 1,
                                (lanewise_memory){storage[1], sizeof(storage[1])}, &threshold);
}

static lanewise_status process_frame(void) {
  const lanewise_status status = lanewise_run(normalise, (const void*[]){frame, mean, deviation}, 3,
                                              (void*[]){normalised}, 1, NULL, NULL);
  if (status.code != lanewise_ok) return status;
  return lanewise_run(threshold, (const void*[]){&normalised[0][1]}, 1, (void*[]){is_bright}, 1,
                      NULL, NULL);
}

int main(void) {
  lanewise_status status = prepare();
  for (int time = 0; time < 2 && status.code == lanewise_ok; ++time) {
    for (int i = 0; i < kPixels * kColours; ++i)  // A stand-in for the camera.
      frame[i / kColours][i % kColours] = (uint8_t)(i * 7 + time * (i / 100));
    status = process_frame();

    int sum = 0;
    int bright = 0;
    for (int i = 0; i < kPixels; ++i) {
      sum += normalised[i][0] + normalised[i][1] + normalised[i][2];
      bright += is_bright[i];
    }
    if (status.code == lanewise_ok) printf("frame %d: sum %d, %d bright\n", time, sum, bright);
  }
  if (status.code != lanewise_ok) puts(status.message);
  return status.code;
}
