/* A small host for the C interface.
 *
 *   host SHIM PYTHON PRECISION CACHE_MEGABYTES THREADS MODEL... < SCRIPT
 *
 * A script line is a source sentence followed by its phrases, all divided by tabs. A phrase is four
 * fields: start, source, target and links. Each thread runs the whole script on each model, and
 * prints a line for each sentence: the scores, the estimates, and the hash before the last phrase.
 * With INTERFACE in the environment it claims that version; with WAIT it waits for a signal.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mosesplug.h"

enum { MOST_FEATURES = 8, MOST_LINKS = 4096, MOST_THREADS = 16 };

static mosesplug_api api;
static mosesplug_model *model;
static mosesplug_model_info info;
static char *script;
static int64_t cache_megabytes;

static void stop(const char *message) {
  fprintf(stderr, "%s\n", message);
  _exit(1);
}

static void check(int32_t status) {
  if (status != MOSESPLUG_OK) stop(api.message());
}

static void translate(mosesplug_session *session, char *line, FILE *out) {
  double totals[2 * MOST_FEATURES] = {0}, scores[MOST_FEATURES];
  int32_t links[MOST_LINKS];
  mosesplug_state state, after;
  const char *source = strsep(&line, "\t");
  check(api.begin(session, source, strlen(source), &after));
  for (state = after; line;) {
    int64_t start = atoi(strsep(&line, "\t")), option;
    const char *from = strsep(&line, "\t"), *to = strsep(&line, "\t");
    mosesplug_phrase phrase = {from, strlen(from), to, strlen(to), links, 0};
    for (char *rest = strsep(&line, "\t"); rest && *rest;)
      links[phrase.links_size++] = atoi(strsep(&rest, "- "));

    check(api.estimate(session, &phrase, scores));
    for (int i = 0; i < info.features; i++) totals[info.features + i] += scores[i];
    state = after;
    check(api.prepare(session, &phrase, start, &option));
    check(api.extend(session, &state, option, line == NULL, scores, &after));
    for (int i = 0; i < info.features; i++) totals[i] += scores[i];
  }
  check(api.end(session));
  for (int i = 0; i < 2 * info.features; i++) fprintf(out, "%.6f ", totals[i]);
  fprintf(out, "%" PRIu64 "\n", mosesplug_state_hash(&state));
}

static void *run_script(void *unused) {
  char *text, *copy = strdup(script), *rest = copy;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  mosesplug_session *session;
  check(api.open_session(model, 2, cache_megabytes, &session));
  while (*rest) translate(session, strsep(&rest, "\n"), out);
  check(api.close_session(session));
  fclose(out);
  free(copy);
  return text;
}

int main(int argc, char **argv) {
  char message[MOSESPLUG_MESSAGE_SIZE];
  void *shim = dlopen(argv[1], RTLD_NOW);
  if (!shim) stop(dlerror());
  mosesplug_connect_function *connect = dlsym(shim, "mosesplug_connect");
  int interface = getenv("INTERFACE") ? atoi(getenv("INTERFACE")) : MOSESPLUG_INTERFACE;
  if (connect(interface, argv[2], &api, message) != MOSESPLUG_OK) stop(message);
  if (getenv("WAIT")) {
    puts("ready");
    fflush(stdout);
    sleep(20);
    return 0;
  }

  size_t size;
  if (getdelim(&script, &size, 0, stdin) < 0) script = "";
  cache_megabytes = atoi(argv[4]);
  for (int m = 6; m < argc; m++) {
    pthread_t threads[MOST_THREADS];
    check(api.open_model(argv[m], argv[3], &model, &info));
    for (int t = 0; t < atoi(argv[5]); t++) pthread_create(&threads[t], NULL, run_script, NULL);
    for (int t = 0; t < atoi(argv[5]); t++) {
      void *text;
      pthread_join(threads[t], &text);
      fputs(text, stdout);
      free(text);
    }
    check(api.close_model(model));
  }
  return 0;
}
