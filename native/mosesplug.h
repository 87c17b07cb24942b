/* The C interface to mosesplug's models.
 *
 * dlopen the shim (`python -m mosesplug.moses.libraries` prints its path first), look up
 * mosesplug_connect, and use the table that it fills.
 * Threads may share a model; each needs a session of its own.
 * The calls that open and close take Python's lock. The others take it only to enlarge a
 * session, a few times in its life.
 */
#ifndef MOSESPLUG_H
#define MOSESPLUG_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* DECLARATIONS: cffi reads from here */

/* Rises with any change to this file. Only mosesplug_connect keeps its shape for ever. */
#define MOSESPLUG_INTERFACE 1

/* Every call returns a status. Anything else is a failure, which message() explains. Success is
 * not 0, because that is what Python and Numba hand back when they raise. */
#define MOSESPLUG_OK 1

#define MOSESPLUG_MESSAGE_SIZE 1024

typedef struct mosesplug_model mosesplug_model;
typedef struct mosesplug_session mosesplug_session;

/* A phrase pair. Text is UTF-8 with spaces between words, and needs no terminator. */
typedef struct {
  const char *source;
  int64_t source_size;
  const char *target;
  int64_t target_size;
  const int32_t *links; /* source, target, source, target, ...: from 0 within the phrase */
  int64_t links_size;   /* twice the number of links */
} mosesplug_phrase;

/* A partial translation. Copy it freely; it is valid until its sentence ends. */
typedef struct {
  int64_t node;
  int64_t drop;
  uint64_t recent;
} mosesplug_state;

typedef struct {
  int64_t features;    /* the length of every `scores` below */
  int64_t needs_links; /* 0 for a model of target words alone */
} mosesplug_model_info;

typedef struct {
  /* Why this thread's last call failed. */
  const char *(*message)(void);

  /* `precision` is "int8" or "float32". */
  int32_t (*open_model)(const char *path, const char *precision, mosesplug_model **model,
                        mosesplug_model_info *info);
  int32_t (*close_model)(mosesplug_model *model);

  /* States are equal when their last `history` tuples are. At most `cache_megabytes` of network
   * state are kept, unless a single translation needs more; the rest is computed again. */
  int32_t (*open_session)(mosesplug_model *model, int64_t history, int64_t cache_megabytes,
                          mosesplug_session **session);
  int32_t (*close_session)(mosesplug_session *session);

  /* A guess at a phrase pair's scores that needs no sentence. */
  int32_t (*estimate)(mosesplug_session *session, const mosesplug_phrase *phrase, double *scores);

  /* Start on a source sentence. `state` becomes the empty translation. */
  int32_t (*begin)(mosesplug_session *session, const char *source, int64_t source_size,
                   mosesplug_state *state);

  /* Number a phrase pair whose source begins at word `start`. Do this once for each option. */
  int32_t (*prepare)(mosesplug_session *session, const mosesplug_phrase *phrase, int64_t start,
                     int64_t *option);

  /* What an option adds to a translation's scores. Set `last` when it completes the source. */
  int32_t (*extend)(mosesplug_session *session, const mosesplug_state *state, int64_t option,
                    int32_t last, double *scores, mosesplug_state *after);

  /* Let go of the sentence's states and options. */
  int32_t (*end)(mosesplug_session *session);
} mosesplug_api;

/* DECLARATIONS: to here */

static inline uint64_t mosesplug_state_hash(const mosesplug_state *state) { return state->recent; }

static inline int mosesplug_states_equal(const mosesplug_state *a, const mosesplug_state *b) {
  return a->recent == b->recent;
}

/* Start the environment of the interpreter `python`, once in a process, and fill `api`.
 * Pass MOSESPLUG_INTERFACE. On failure, `message` (MOSESPLUG_MESSAGE_SIZE bytes) says why. */
typedef int32_t mosesplug_connect_function(int32_t interface, const char *python,
                                           mosesplug_api *api, char *message);
mosesplug_connect_function mosesplug_connect;

#ifdef __cplusplus
}
#endif

#endif
