// Centres and scales the pixels of an image, in C.
#include <lanewise_c.h>
#include <stdio.h>

int main(void) {
  const uint8_t pixels[] = {10, 20, 30, 40, 50, 60};
  const float mean[] = {2, 4, 6};
  const int64_t shape[] = {2, 3};
  float centred[6];

  const lanewise_output out = {
      .data = centred, .dtype = lanewise_float32, .rank = 2, .sizes = shape};
  const lanewise_input difference[] = {
      {.data = pixels, .dtype = lanewise_uint8, .rank = 2, .sizes = shape},
      {.data = mean, .dtype = lanewise_float32, .rank = 1, .sizes = shape + 1}};
  const lanewise_input product[] = {
      {.data = centred, .dtype = lanewise_float32, .rank = 2, .sizes = shape},
      {.number = lanewise_real(0.5)}};

  lanewise_status status = lanewise_apply(lanewise_op_sub, difference, 2, &out, NULL, NULL);
  if (status.code == lanewise_ok) {
    status = lanewise_apply(lanewise_op_mul, product, 2, &out, NULL, NULL);
  }
  if (status.code != lanewise_ok) {
    puts(status.message);
    return 1;
  }
  for (int i = 0; i < 6; ++i) printf("%d ", (int)centred[i]);
  return 0;
}
