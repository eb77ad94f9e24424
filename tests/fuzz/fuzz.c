/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* RAND_METHOD is the one way to replace all of OpenSSL's generators at once.
 * In a build without it, a run cannot be repeated exactly. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "fuzz.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define SEPARATOR \
  "\xff"          \
  "CUT"

int LLVMFuzzerInitialize (int *argc, char ***argv);
int LLVMFuzzerTestOneInput (const guint8 *data, size_t size);

static GRand *generator;
static gint file_fd;

guint
fuzz_take (FlowsigSlice *input, gsize n_bytes)
{
  const guint8 *data = input->data;
  gsize size = MIN (n_bytes, input->size);

  if (size > 0)
    *input = (FlowsigSlice){ data + size, input->size - size };
  return (guint) flowsig_read_be (data, size);
}

guint
fuzz_choose (FlowsigSlice *input, guint n_choices)
{
  return fuzz_take (input, n_choices > 256 ? 2 : 1) % n_choices;
}

gint64
fuzz_take_step (FlowsigSlice *input)
{
  guint choice = fuzz_take (input, 1);
  guint bits = (choice & 0x7f) % 51;
  gint64 step = bits == 0 ? 0 : G_GINT64_CONSTANT (1) << bits;

  return choice & 0x80 ? -step : step;
}

FlowsigSlice
fuzz_take_chunk (FlowsigSlice *input)
{
  const guint8 *data = input->data;
  const guint8 *end = memmem (data, input->size, SEPARATOR, strlen (SEPARATOR));
  gsize size = end ? (gsize) (end - data) : input->size;
  gsize used = end ? size + strlen (SEPARATOR) : size;

  *input = (FlowsigSlice){ data + used, input->size - used };
  return (FlowsigSlice){ data, size };
}

GBytes *
fuzz_copy (FlowsigSlice bytes)
{
  return g_bytes_new (bytes.data, bytes.size);
}

void
fuzz_put (GByteArray *to, FlowsigSlice bytes)
{
  if (bytes.size > 0)
    g_byte_array_append (to, bytes.data, (guint) bytes.size);
}

void
fuzz_put_chunk (GByteArray *to, FlowsigSlice head, FlowsigSlice body)
{
  fuzz_put (to, head);
  fuzz_put (to, body);
  fuzz_put (to, fuzz_text (SEPARATOR));
}

void
fuzz_add_seed (FlowsigSlice head, FlowsigSlice body)
{
  static guint count;
  const gchar *folder = g_getenv ("FLOWSIG_FUZZ_SEEDS");

  if (!folder)
    return;

  g_autoptr (GByteArray) seed = g_byte_array_new ();
  g_autofree gchar *path = g_strdup_printf ("%s/%u", folder, count++);
  fuzz_put (seed, head);
  fuzz_put (seed, body);
  g_assert_true (g_file_set_contents_full (path, (gchar *) seed->data,
      seed->len, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

const gchar *
fuzz_file (FlowsigSlice contents)
{
  static gchar path[32];

  g_assert_no_errno (ftruncate (file_fd, 0));
  g_assert_cmpint (
      pwrite (file_fd, contents.data, contents.size, 0), ==, contents.size);
  g_snprintf (path, sizeof path, "/proc/self/fd/%d", file_fd);
  return path;
}

GBytes *
fuzz_take_output (void)
{
  g_assert_no_errno (fflush (stdout));

  gsize size = (gsize) lseek (STDOUT_FILENO, 0, SEEK_END);
  guint8 *data = g_malloc (size);
  g_assert_cmpint (pread (STDOUT_FILENO, data, size, 0), ==, size);
  g_assert_no_errno (ftruncate (STDOUT_FILENO, 0));
  return g_bytes_new_take (data, size);
}

void
fuzz_assert_text (FlowsigSlice text)
{
  const gchar *data = text.data;

  g_assert_true (text.size == 0 || g_utf8_validate_len (data, text.size, NULL));
  for (gsize i = 0; i < text.size; i++)
    g_assert_true (data[i] == '\n' || !g_ascii_iscntrl (data[i]));
}

void
fuzz_assert_outcome (gboolean succeeded, GError **error)
{
  g_assert_cmpuint (ERR_peek_error (), ==, 0);
  if (succeeded) {
    g_assert_no_error (*error);
    return;
  }
  g_assert_true (*error && (*error)->domain == FLOWSIG_ERROR);
  fuzz_assert_text (fuzz_text ((*error)->message));
  g_clear_error (error);
}

#ifndef OPENSSL_NO_DEPRECATED_3_0
static int
fill_predictably (unsigned char *to, int size)
{
  for (gint i = 0; i < size; i++)
    to[i] = (guint8) g_rand_int (generator);
  return 1;
}

static const RAND_METHOD predictable = { .bytes = fill_predictably };
#endif

static void
show (const gchar *text)
{
  dprintf (STDERR_FILENO, "%s", text);
}

static void
fail_on_log (const gchar *domain, GLogLevelFlags level, const gchar *message,
    gpointer unused)
{
  if (level & (G_LOG_LEVEL_INFO | G_LOG_LEVEL_DEBUG))
    return;
  g_printerr ("%s\n", message);
  abort ();
}

/* The commands' complaints are dropped, but not failed assertions. libFuzzer
 * and the sanitizers keep the real standard error. */
static void
redirect_output (void)
{
  gint output_fd = memfd_create ("output", 0);

  g_set_printerr_handler (show);
  g_log_set_default_handler (fail_on_log, NULL);
  g_assert_no_errno (fcntl (output_fd, F_SETFL, O_APPEND));
  g_assert_no_errno (dup2 (output_fd, STDOUT_FILENO));
  stderr = fopen ("/dev/null", "we");
  g_assert_nonnull (stderr);
}

int
LLVMFuzzerInitialize (int *argc, char ***argv)
{
  g_set_prgname ("fuzz");
  redirect_output ();
  file_fd = memfd_create ("input", 0);
  generator = g_rand_new_with_seed (0);
  g_random_set_seed (0);
#ifndef OPENSSL_NO_DEPRECATED_3_0
  g_assert_true (RAND_set_rand_method (&predictable));
#endif
  fuzz_set_up ();
  return 0;
}

int
LLVMFuzzerTestOneInput (const guint8 *data, size_t size)
{
  g_rand_set_seed (generator, 1);
  g_random_set_seed (1);
  fuzz_one ((FlowsigSlice){ data, size });
  return 0;
}
