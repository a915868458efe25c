// Prints the five best classes for an image, which it reads as raw floats.
//
//   baton compile resnet18.onnx -o libclassifier.so
//   cc classify.c -I. -L. -lclassifier -Wl,-rpath,'$ORIGIN' -o classify
//   ./classify < image.f32

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "libclassifier.h"

_Static_assert(baton_classifier_INPUTS == 1 && baton_classifier_OUTPUTS == 1,
               "the model must take an image and give scores");

static void check(const char *error) {
  if (error) {
    fprintf(stderr, "classify: %s\n", error);
    exit(1);
  }
}

static size_t count_elements(const baton_tensor *tensor) {
  size_t count = 1;
  for (int axis = 0; axis < tensor->rank; ++axis)
    count *= tensor->shape[axis];
  return count;
}

static void print_best(float *scores, size_t classes) {
  for (size_t place = 0; place < 5 && place < classes; ++place) {
    size_t best = 0;
    for (size_t i = 1; i < classes; ++i)
      if (scores[i] > scores[best])
        best = i;
    printf("%zu %g\n", best, scores[best]);
    scores[best] = -INFINITY;
  }
}

int main(void) {
  baton_tensor image = *baton_classifier_input(0), scores;
  if (image.dtype != BATON_FLOAT32 ||
      baton_classifier_output(0)->dtype != BATON_FLOAT32)
    check("the model must take and give float32");

  size_t count = count_elements(&image);
  image.data = malloc(count * sizeof(float));
  if (!image.data || fread(image.data, sizeof(float), count, stdin) < count)
    check("cannot read a whole image");

  baton_classifier_session *session;
  check(baton_classifier_create(&session, /*threads=*/0));
  check(baton_classifier_run(session, &image, &scores));
  baton_classifier_destroy(session);

  print_best(scores.data, count_elements(&scores));
  free(scores.data);
  free(image.data);
  return 0;
}
