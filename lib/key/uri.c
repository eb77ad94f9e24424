/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* URIs that name a key in hardware, and the PINs that they may carry. */
#include "base/error.h"
#include "key/file.h"

#define PKCS11_PREFIX "pkcs11:"

void
flowsig_pin_free (FlowsigPin *pin)
{
  explicit_bzero (pin, strlen (pin));
  g_free (pin);
}

static FlowsigPin *
read_pin (const gchar *source, GError **error)
{
  g_autoptr (FlowsigPin) pin = flowsig_load_passphrase (source, NULL);

  if (pin && g_utf8_validate (pin, -1, NULL))
    return g_steal_pointer (&pin);
  return flowsig_fail_null (error, FILE,
      "pin-source must name a file that this user can read, with the PIN on "
      "its first line as UTF-8 text");
}

/* Moves one attribute of RFC 7512 to `uri` or to `pin`. */
static gboolean
take_attribute (const gchar *attribute, gboolean in_query, GString *uri,
    FlowsigPin **pin, GError **error)
{
  const gchar *equals = strchr (attribute, '=');
  gboolean is_value = g_str_has_prefix (attribute, "pin-value=");

  if (is_value || g_str_has_prefix (attribute, "pin-source=")) {
    g_autoptr (FlowsigPin) value = g_uri_unescape_string (equals + 1, NULL);

    if (*pin || !value || !*value)
      return flowsig_fail (error, SETTING,
          "give one pin-value or pin-source, not empty, with %%25 for each %%");
    *pin = is_value ? g_steal_pointer (&value) : read_pin (value, error);
    return *pin != NULL;
  }
  if (!equals || strcasestr (attribute, "pin-value"))
    return flowsig_fail (error, SETTING,
        "not a valid PKCS#11 URI; write pkcs11:token=NAME;object=NAME, with "
        "%%3B, %%3F and %%26 for any ; ? and & in a value");
  if (g_str_has_prefix (attribute, "module-"))
    return flowsig_fail (error, SETTING,
        "a URI cannot choose the token's driver; leave that out, "
        "and " FLOWSIG_DRIVER_ADVICE);

  if (in_query)
    g_string_append_c (uri, strchr (uri->str, '?') ? '&' : '?');
  else if (uri->len > strlen (PKCS11_PREFIX))
    g_string_append_c (uri, ';');
  g_string_append (uri, attribute);
  return TRUE;
}

static gchar *
split_pkcs11 (const gchar *attributes, FlowsigPin **pin, GError **error)
{
  g_autoptr (GString) uri = g_string_new (PKCS11_PREFIX);
  gboolean in_query = FALSE;

  while (*attributes) {
    gsize length = strcspn (attributes, ";?&");
    g_autoptr (FlowsigPin) attribute = g_strndup (attributes, length);

    if (length > 0 && !take_attribute (attribute, in_query, uri, pin, error))
      return NULL;
    attributes += length;
    if (*attributes && *attributes++ == '?')
      in_query = TRUE;
  }
  return g_strdup (uri->str);
}

gchar *
flowsig_uri_split (const gchar *location, const gchar *passphrase,
    FlowsigPin **pin, GError **error)
{
  const gchar *scheme = g_uri_peek_scheme (location);
  const gchar *rest = location + strlen (scheme) + 1;
  gboolean has_passphrase = passphrase && *passphrase;
  gchar *uri;

  if (g_str_equal (scheme, "pkcs11")) {
    uri = split_pkcs11 (rest, pin, error);
  } else {
    /* The TPM provider takes a password only if the URI says so. */
    gboolean add_pass = has_passphrase && !strchr (rest, '?') &&
        (g_str_equal (scheme, "handle") || g_str_equal (scheme, "object"));

    uri = g_strconcat (scheme, ":", rest, add_pass ? "?pass" : NULL, NULL);
  }
  if (!*pin && has_passphrase)
    *pin = g_strdup (passphrase);
  return uri;
}
