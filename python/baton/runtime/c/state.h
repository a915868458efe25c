// What library.c needs of a state, to run a model with one.
#pragma once

#include "model.h"

typedef struct State State;

// Keeps other threads out until `state_leave`. Gives a message if it cannot.
const char *state_enter(State *state);
void state_leave(State *state);

// Fills in the state's tensors among a plan's `inputs`, which have the others.
const char *state_inputs(const State *state, const Plan *plan, Tensor *inputs);

// The memory for the `i`th tensor after this run, or NULL if there is none.
void *state_output(State *state, const Plan *plan, int i, const int64_t *shape);

// Takes the outputs as the new tensors if the run has succeeded, or drops them.
void state_finish(State *state, const Plan *plan, bool has_succeeded);
