/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common/key.h"

#include <string.h>

#define OLD_KEY_STAYS "Still signing with the previous key"

void
gst_flowsig_key_install (GObjectClass *object_class, gboolean signs)
{
  GParamFlags secret = signs
      ? GST_FLOWSIG_PARAM_SECRET
      : GST_FLOWSIG_PARAM_WHEN_STOPPED (GST_FLOWSIG_PARAM_SECRET);
  GParamFlags setting = secret | G_PARAM_READABLE;
  const GstFlowsigProperty properties[] = {
    { GST_FLOWSIG_KEY_FILE,
        g_param_spec_string ("key-file", "Key file",
            "Path or URI of the private key", NULL, setting) },
    { GST_FLOWSIG_KEY_TEXT,
        g_param_spec_string ("key", "Key",
            "The private key as PEM text, in place of key-file", NULL,
            secret) },
    { GST_FLOWSIG_KEY_PASSPHRASE,
        g_param_spec_string ("key-passphrase", "Key passphrase",
            "Opens an encrypted key", NULL, secret) },
    { GST_FLOWSIG_KEY_PASSPHRASE_FILE,
        g_param_spec_string ("key-passphrase-file", "Key passphrase file",
            "A file whose first line stands in for key-passphrase", NULL,
            setting) },
  };

  gst_flowsig_install_properties (
      object_class, properties, G_N_ELEMENTS (properties));
  if (signs)
    g_object_class_install_property (object_class,
        GST_FLOWSIG_KEY_CERTIFICATE_FILE,
        g_param_spec_string ("certificate-file", "Certificate file",
            "Path or URI of the key's X.509 chain, to repeat in the stream",
            NULL, setting));
}

void
gst_flowsig_key_init (
    GstFlowsigKeySource *self, GstElement *element, gint *changed)
{
  self->element = element;
  self->changed = changed;
  g_mutex_init (&self->lock);
}

void
gst_flowsig_key_clear (GstFlowsigKeySource *self)
{
  for (gsize i = 0; i < G_N_ELEMENTS (self->texts); i++)
    gst_flowsig_set_secret (&self->texts[i], NULL);
  g_clear_pointer (&self->bare, flowsig_key_unref);
  g_clear_pointer (&self->key, flowsig_key_unref);
  g_clear_error (&self->mismatch);
  g_mutex_clear (&self->lock);
}

static FlowsigKey *
load_bare (gchar *const *texts, GError **error)
{
  const gchar *file = texts[GST_FLOWSIG_KEY_FILE];
  const gchar *pem = texts[GST_FLOWSIG_KEY_TEXT];
  const gchar *passphrase = texts[GST_FLOWSIG_KEY_PASSPHRASE];
  const gchar *passphrase_file = texts[GST_FLOWSIG_KEY_PASSPHRASE_FILE];
  g_autoptr (GError) failure = NULL;
  gchar *loaded = NULL;
  FlowsigKey *key = NULL;

  if (passphrase_file) {
    passphrase = loaded = flowsig_load_passphrase (passphrase_file, error);
    if (!loaded) {
      g_prefix_error (error, "key-passphrase-file: ");
      return NULL;
    }
  }

  if (file) {
    key = flowsig_key_load_private (file, passphrase, &failure);
  } else if (pem) {
    g_autoptr (GBytes) text = g_bytes_new_static (pem, strlen (pem));

    key = flowsig_key_parse_private (text, passphrase, &failure);
    g_prefix_error (&failure, "the key property: ");
  } else {
    g_set_error (&failure, FLOWSIG_ERROR, FLOWSIG_ERROR_NO_KEY,
        "there is no key; set key-file to a private key, as from 'flowsig "
        "keygen NAME'");
  }
  gst_flowsig_set_secret (&loaded, NULL);

  if (g_error_matches (failure, FLOWSIG_ERROR, FLOWSIG_ERROR_PASSPHRASE))
    g_set_error (error, failure->domain, failure->code, "%s (%s)",
        failure->message,
        passphrase_file ? "key-passphrase-file" : "key-passphrase");
  else if (failure)
    g_propagate_error (error, g_steal_pointer (&failure));
  return key;
}

static FlowsigKey *
add_certificate (gchar *const *texts, FlowsigKey *bare, GError **error)
{
  const gchar *file = texts[GST_FLOWSIG_KEY_CERTIFICATE_FILE];

  return file ? flowsig_key_with_certificate (bare, file, error)
              : flowsig_key_ref (bare);
}

FlowsigKey *
gst_flowsig_key_load (GstFlowsigKeySource *self, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  g_autoptr (FlowsigKey) bare = load_bare (self->texts, error);

  return bare ? add_certificate (self->texts, bare, error) : NULL;
}

/* Takes both. With a mismatch, the old key stays. */
static void
use_key (GstFlowsigKeySource *self, FlowsigKey *key, GError *mismatch)
{
  GST_OBJECT_LOCK (self->element);
  g_clear_error (&self->mismatch);
  self->mismatch = mismatch;
  if (!mismatch) {
    g_clear_pointer (&self->key, flowsig_key_unref);
    self->key = key;
  }
  GST_OBJECT_UNLOCK (self->element);
  g_atomic_int_set (self->changed, TRUE);
}

/* With the lock. Keeps the old key after a failure. */
static gboolean
reload_bare (GstFlowsigKeySource *self, GError **error)
{
  FlowsigKey *bare = load_bare (self->texts, error);

  self->refused = !bare;
  if (bare) {
    g_clear_pointer (&self->bare, flowsig_key_unref);
    self->bare = bare;
  }
  return bare != NULL;
}

gboolean
gst_flowsig_key_start (GstFlowsigKeySource *self, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  FlowsigKey *key = reload_bare (self, error)
      ? add_certificate (self->texts, self->bare, error)
      : NULL;

  if (!key)
    g_clear_pointer (&self->bare, flowsig_key_unref);
  use_key (self, key, NULL);
  return key != NULL;
}

void
gst_flowsig_key_stop (GstFlowsigKeySource *self)
{
  g_mutex_lock (&self->lock);
  g_clear_pointer (&self->bare, flowsig_key_unref);
  use_key (self, NULL, NULL);
  g_mutex_unlock (&self->lock);
}

void
gst_flowsig_key_report_mismatch (GstFlowsigKeySource *self)
{
  GST_OBJECT_LOCK (self->element);
  g_autoptr (GError) mismatch = g_steal_pointer (&self->mismatch);
  GST_OBJECT_UNLOCK (self->element);
  gst_flowsig_post_setting_warning (self->element, OLD_KEY_STAYS, mismatch);
}

void
gst_flowsig_warn_about_exposed_secrets (GstElement *element)
{
  static const gchar *const names[] = { "key-file", "key-passphrase-file" };

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++) {
    g_autofree gchar *location = NULL;
    g_autoptr (GError) error = NULL;

    g_object_get (element, names[i], &location, NULL);
    if (location && !flowsig_check_secret_file (location, &error))
      gst_flowsig_post_setting_warning (element, names[i], error);
  }
}

void
gst_flowsig_key_set (GstFlowsigKeySource *self, guint id, const GValue *value)
{
  static const guint replaces[GST_FLOWSIG_KEY_N_IDS] = {
    [GST_FLOWSIG_KEY_FILE] = GST_FLOWSIG_KEY_TEXT,
    [GST_FLOWSIG_KEY_TEXT] = GST_FLOWSIG_KEY_FILE,
    [GST_FLOWSIG_KEY_PASSPHRASE] = GST_FLOWSIG_KEY_PASSPHRASE_FILE,
    [GST_FLOWSIG_KEY_PASSPHRASE_FILE] = GST_FLOWSIG_KEY_PASSPHRASE,
  };
  const gchar *text = gst_flowsig_value_get_text (value);
  gboolean is_key = id == GST_FLOWSIG_KEY_FILE || id == GST_FLOWSIG_KEY_TEXT;
  gboolean is_certificate = id == GST_FLOWSIG_KEY_CERTIFICATE_FILE;
  g_autoptr (GError) error = NULL;

  g_mutex_lock (&self->lock);
  gst_flowsig_set_secret (&self->texts[id], text);
  if (text && replaces[id])
    gst_flowsig_set_secret (&self->texts[replaces[id]], NULL);
  /* A new passphrase is usually for a key that is about to be set. */
  gboolean reloaded = self->bare && !is_certificate &&
      (is_key || self->refused) && reload_bare (self, &error);
  if (reloaded || (self->bare && is_certificate)) {
    GError *mismatch = NULL;
    FlowsigKey *key = add_certificate (self->texts, self->bare, &mismatch);

    use_key (self, key, mismatch);
  }
  g_mutex_unlock (&self->lock);

  gst_flowsig_post_setting_warning (self->element, OLD_KEY_STAYS, error);
  if (reloaded)
    gst_flowsig_warn_about_exposed_secrets (self->element);
}

void
gst_flowsig_key_get (GstFlowsigKeySource *self, guint id, GValue *value)
{
  g_mutex_lock (&self->lock);
  gst_flowsig_value_set_location (value, self->texts[id]);
  g_mutex_unlock (&self->lock);
}
