// Gives one library's output to another.

#include <cstdio>
#include <cstdlib>

#include "libfirst.h"
#include "libsecond.h"

int main() {
  baton_first_session *first;
  baton_second_session *second;
  if (baton_first_create(&first, 2) || baton_second_create(&second, 2))
    return 1;
  float x[] = {1, 2, 3};
  baton_tensor input = *baton_first_input(0), middle, output;
  input.data = x;
  if (baton_first_run(first, &input, &middle) ||
      baton_second_run(second, &middle, &output))
    return 1;
  for (int i = 0; i < output.shape[0]; ++i)
    std::printf("%g ", static_cast<float *>(output.data)[i]);
  std::free(middle.data);
  std::free(output.data);
  baton_first_destroy(first);
  baton_second_destroy(second);
}
