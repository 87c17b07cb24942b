/* The library that a host opens. It has no Python symbols of its own: it asks an interpreter where
 * its libpython and its embedding are, and loads them in that order. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mosesplug.h"

enum { LOADER, LIBPYTHON, EMBEDDING, ANSWERS, PATH_SIZE = 4096 };

static int32_t fail(char *message, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, MOSESPLUG_MESSAGE_SIZE, format, arguments);
  va_end(arguments);
  return 0;
}

/* Run `python -m mosesplug.moses.libraries`, which prints three paths or one complaint. */
static int32_t ask(const char *python, char answers[ANSWERS][PATH_SIZE], char *message) {
  char *const arguments[] = {(char *)python, "-P", "-m", "mosesplug.moses.libraries", NULL};
  int pipe_ends[2], lines = 0;
  if (pipe2(pipe_ends, O_CLOEXEC)) return fail(message, "cannot open a pipe to %s", python);

  pid_t child;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, pipe_ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  int error = posix_spawnp(&child, python, &actions, NULL, arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  close(pipe_ends[1]);

  FILE *output = fdopen(pipe_ends[0], "r");
  for (; output && lines < ANSWERS && fgets(answers[lines], PATH_SIZE, output); lines++)
    answers[lines][strcspn(answers[lines], "\n")] = 0;
  if (output) fclose(output);
  if (error)
    return fail(message, "cannot run python=%s (%s); run `mosesplug moses configure` again", python,
                strerror(error));
  waitpid(child, NULL, 0);
  if (lines == 1) return fail(message, "%s", answers[0]);
  if (lines != ANSWERS) return fail(message, "python=%s has no mosesplug installed", python);
  return MOSESPLUG_OK;
}

static int32_t connect_once(const char *python, mosesplug_api *api, char *message) {
  static mosesplug_connect_function *start;
  static char started[PATH_SIZE];
  if (!start) {
    char answers[ANSWERS][PATH_SIZE];
    if (ask(python, answers, message) != MOSESPLUG_OK) return 0;
    /* Global, because extension modules expect to find Python's symbols already there. */
    void *embedding = NULL;
    if (!dlopen(answers[LIBPYTHON], RTLD_NOW | RTLD_GLOBAL) ||
        !(embedding = dlopen(answers[EMBEDDING], RTLD_NOW)) ||
        !(start = (mosesplug_connect_function *)dlsym(embedding, "mosesplug_start")))
      return fail(message, "cannot load Python: %s", dlerror());
    snprintf(started, sizeof started, "%s", python);
  }
  if (strcmp(started, python))
    return fail(message, "all models must use one Python, not both %s and %s", started, python);
  return start(MOSESPLUG_INTERFACE, python, api, message);
}

int32_t mosesplug_connect(int32_t interface, const char *python, mosesplug_api *api, char *message) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  if (interface != MOSESPLUG_INTERFACE)
    return fail(message,
                "the shim has interface version %d, but this program was built for version %d; "
                "run `mosesplug moses install` and rebuild Moses",
                MOSESPLUG_INTERFACE, interface);
  pthread_mutex_lock(&lock);
  int32_t status = connect_once(python, api, message);
  pthread_mutex_unlock(&lock);
  return status;
}
