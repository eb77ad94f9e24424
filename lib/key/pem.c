/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* OpenSSL's reader wants each marker alone at the start of a line, which
 * indented, quoted and joined keys do not give it. */
#include "key/item.h"

#include "base/secret.h"

#include <glib/gprintf.h>
#include <openssl/evp.h>

#define DASHES "-----"
#define BEGIN DASHES "BEGIN "
#define END DASHES "END "
#define LABEL_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 #"
#define DEK_INFO "DEK-Info:"
#define DEK_CHARACTERS LABEL_CHARACTERS "abcdefghijklmnopqrstuvwxyz-"
#define HEX_DIGITS "0123456789ABCDEFabcdef"
#define MAX_LABEL_SIZE 64
#define BYTES_PER_LINE 48

GBytes *
flowsig_pem_decode_text (GBytes *data)
{
  gsize size;
  const guint8 *bytes = g_bytes_get_data (data, &size);
  guint8 *text;
  GBytes *result = flowsig_secret_new (size, &text);

  /* PEM is ASCII, so dropping zero bytes undoes UTF-16 and UTF-32 in either
   * byte order, and dropping high bytes removes byte-order marks and no-break
   * spaces. */
  for (gsize i = 0; i < size; i++)
    if (bytes[i] != 0 && bytes[i] < 0x80)
      *text++ = bytes[i];
  return result;
}

static GBytes *
decode_base64 (const gchar *text, const gchar *end)
{
  guint8 *data;
  g_autoptr (GBytes) buffer =
      flowsig_secret_new ((gsize) (end - text) + 3, &data);
  gsize size = 0;
  gint state = 0;
  guint save = 0;

  for (; text < end; text++) {
    /* JSON strings and environment files spell line ends \n. */
    if (*text == '\\' && text + 1 < end && strchr ("nr", text[1]))
      text++;
    else if (g_ascii_isalnum (*text) || strchr ("+/=", *text))
      size += g_base64_decode_step (text, 1, data + size, &state, &save);
    else if (!g_ascii_isspace (*text) && !strchr (">\"'\\", *text))
      return NULL;
  }
  return state == 0 && size > 0 ? flowsig_secret_copy (data, size) : NULL;
}

/* Returns where the base64 starts. */
static const gchar *
read_dek_info (const gchar *body, const gchar *end, FlowsigPemBlock *block)
{
  const gchar *value = g_strstr_len (body, end - body, DEK_INFO);

  if (!value)
    return body;
  value += strlen (DEK_INFO);
  value += strspn (value, " ");

  const gchar *after = value + strspn (value, DEK_CHARACTERS);
  g_autofree gchar *name = g_strndup (value, (gsize) (after - value));
  const EVP_CIPHER *cipher = EVP_get_cipherbyname (name);
  if (*after == ',') {
    gsize digits = strspn (after + 1, HEX_DIGITS);

    /* Without line ends, only its size tells the IV from the base64. */
    if (cipher)
      digits = MIN (digits, 2 * (gsize) EVP_CIPHER_get_iv_length (cipher));
    after += 1 + digits;
  }
  after = MIN (after, end);
  block->dek_info = g_strndup (value, (gsize) (after - value));
  return after;
}

/* Finds the next intact BEGIN or END line, and returns its closing dashes. */
static const gchar *
find_marker (const gchar *text, gchar **label, gboolean *begins)
{
  for (; (text = strchr (text, '-')); text++) {
    *begins = strncmp (text, BEGIN, strlen (BEGIN)) == 0;
    if (!*begins && strncmp (text, END, strlen (END)) != 0)
      continue;

    const gchar *start = text + (*begins ? strlen (BEGIN) : strlen (END));
    gsize size = strspn (start, LABEL_CHARACTERS);
    if (size <= MAX_LABEL_SIZE &&
        strncmp (start + size, DASHES, strlen (DASHES)) == 0) {
      *label = g_strndup (start, size);
      return start + size;
    }
  }
  return NULL;
}

gboolean
flowsig_pem_next (const gchar **cursor, FlowsigPemBlock *block)
{
  gboolean begins;

  *block = (FlowsigPemBlock){ 0 };
  const gchar *dashes = find_marker (*cursor, &block->label, &begins);
  if (!dashes)
    return FALSE;

  /* An END line alone is a block that has lost its start. */
  *cursor = dashes;
  if (!begins)
    return TRUE;

  const gchar *body = dashes + strlen (DASHES);
  const gchar *end = strstr (body, DASHES);
  if (end && strncmp (end, END, strlen (END)) == 0) {
    block->der = decode_base64 (read_dek_info (body, end, block), end);
    *cursor = end + strlen (END);
  }
  return TRUE;
}

void
flowsig_pem_block_clear (FlowsigPemBlock *block)
{
  g_clear_pointer (&block->label, g_free);
  g_clear_pointer (&block->dek_info, g_free);
  g_clear_pointer (&block->der, g_bytes_unref);
}

/* Not PEM_write_bio(), which frees the last line's bytes without wiping them.
 */
GBytes *
flowsig_pem_write (const gchar *label, FlowsigSlice der)
{
  guint8 *start;
  g_autoptr (GBytes) buffer = flowsig_secret_new (
      2 * (der.size + strlen (BEGIN DASHES "\n") + strlen (label)) + 8, &start);
  guint8 *end =
      start + g_sprintf ((gchar *) start, BEGIN "%s" DASHES "\n", label);

  for (gsize done = 0; done < der.size; done += BYTES_PER_LINE) {
    end += EVP_EncodeBlock (end, (const guint8 *) der.data + done,
        (gint) MIN (BYTES_PER_LINE, der.size - done));
    *end++ = '\n';
  }
  end += g_sprintf ((gchar *) end, END "%s" DASHES "\n", label);
  return flowsig_secret_copy (start, (gsize) (end - start));
}
