/* The C half of the cffi embedding; mosesplug/moses/shim.py is the Python half.
 * cffi pastes this file into the source that it generates. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "mosesplug.h"

enum { FULL = 2, INVALID = 3 }; /* as in mosesplug/kernel/session.py */

/* Each kind of model has kernels of its own, which take `data` in the place of a session. */
struct mosesplug_session {
  mosesplug_api kernels;
  mosesplug_session *data;
  size_t features;
  int skips; /* the sentence is past a limit, so the rest of it scores 0 */
};

/* Python functions. cffi defines them, and each takes the GIL. */
static int32_t is_ready(void);
static int32_t open_model(const char *, const char *, mosesplug_model **, mosesplug_model_info *);
static int32_t close_model(mosesplug_model *);
static int32_t open_session(mosesplug_model *, int64_t, int64_t, mosesplug_session **);
static int32_t close_session(mosesplug_session *);
static int32_t grow_session(mosesplug_session *);

static _Thread_local char last_message[MOSESPLUG_MESSAGE_SIZE];

static const char *message(void) { return last_message; }

void mosesplug_set_message(const char *text) {
  snprintf(last_message, sizeof last_message, "%s", text);
}

static int32_t explained(int32_t status) {
  if (status == INVALID)
    mosesplug_set_message("a link lies outside its phrase, or a span, state or option outside "
                          "the current sentence");
  else if (status != MOSESPLUG_OK)
    mosesplug_set_message("a scoring kernel failed");
  return status;
}

/* A kernel that lacks room has changed nothing, so it is simply called again. */
#define CALL_WITH_ROOM(kernel, ...)                                                \
  while (!session->skips) {                                                        \
    int32_t status = session->kernels.kernel(session->data, __VA_ARGS__);          \
    if (status != FULL) return explained(status);                                  \
    if (grow_session(session) != MOSESPLUG_OK) return 0;                           \
  }

static int32_t estimate(mosesplug_session *session, const mosesplug_phrase *phrase, double *scores) {
  const int skipped = session->skips;
  CALL_WITH_ROOM(estimate, phrase, scores);
  session->skips = skipped; /* an outsize phrase says nothing of the sentence */
  memset(scores, 0, session->features * sizeof *scores);
  return MOSESPLUG_OK;
}

static int32_t begin(mosesplug_session *session, const char *source, int64_t size,
                     mosesplug_state *state) {
  session->skips = 0;
  CALL_WITH_ROOM(begin, source, size, state);
  *state = (mosesplug_state){0};
  return MOSESPLUG_OK;
}

static int32_t prepare(mosesplug_session *session, const mosesplug_phrase *phrase, int64_t start,
                       int64_t *option) {
  CALL_WITH_ROOM(prepare, phrase, start, option);
  *option = 0;
  return MOSESPLUG_OK;
}

static int32_t extend(mosesplug_session *session, const mosesplug_state *state, int64_t option,
                      int32_t last, double *scores, mosesplug_state *after) {
  CALL_WITH_ROOM(extend, state, option, last, scores, after);
  *after = (mosesplug_state){0};
  memset(scores, 0, session->features * sizeof *scores);
  return MOSESPLUG_OK;
}

static int32_t end(mosesplug_session *session) {
  session->skips = 0;
  return session->kernels.end(session->data);
}

/* Left to cffi, Python would take its packages from the first python3 on PATH. */
static PyStatus start_python(const char *python) {
  PyPreConfig before;
  PyPreConfig_InitPythonConfig(&before);
  before.configure_locale = 0; /* the host prints numbers too */
  before.utf8_mode = 1;
  PyStatus status = Py_PreInitialize(&before);
  if (PyStatus_Exception(status)) return status;

  PyConfig config;
  PyConfig_InitPythonConfig(&config);
  config.install_signal_handlers = config.configure_c_stdio = 0;
  status = PyConfig_SetBytesString(&config, &config.program_name, python);
  if (!PyStatus_Exception(status)) status = Py_InitializeFromConfig(&config);
  PyConfig_Clear(&config);
  if (!PyStatus_Exception(status)) PyEval_SaveThread();
  return status;
}

/* Python takes over a SIGINT that is at its default, as soon as anything imports `signal`. */
static void leave_interrupts_to_host(void) {
  struct sigaction host;
  sigaction(SIGINT, NULL, &host);
  PyGILState_STATE gil = PyGILState_Ensure();
  Py_XDECREF(PyImport_ImportModule("signal"));
  PyGILState_Release(gil);
  sigaction(SIGINT, &host, NULL);
}

int32_t mosesplug_start(int32_t interface, const char *python, mosesplug_api *api, char *error) {
  if (interface != MOSESPLUG_INTERFACE) {
    snprintf(error, MOSESPLUG_MESSAGE_SIZE,
             "the shim has interface version %d, but python=%s has version %d; run `mosesplug "
             "moses configure` again", interface, python, MOSESPLUG_INTERFACE);
    return 0;
  }
  if (!Py_IsInitialized()) {
    PyStatus status = start_python(python);
    if (PyStatus_Exception(status)) {
      snprintf(error, MOSESPLUG_MESSAGE_SIZE, "cannot start %s: %s", python,
               status.err_msg ? status.err_msg : "it exited");
      return 0;
    }
    leave_interrupts_to_host();
  }
  mosesplug_set_message("cannot import mosesplug; install it again");
  if (is_ready() != MOSESPLUG_OK) {
    snprintf(error, MOSESPLUG_MESSAGE_SIZE, "%s", last_message);
    return 0;
  }
  *api = (mosesplug_api){message,  open_model, close_model, open_session, close_session,
                         estimate, begin,      prepare,     extend,       end};
  return MOSESPLUG_OK;
}
