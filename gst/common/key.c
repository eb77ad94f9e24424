/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common/key.h"

#include "common/expiry.h"

#include <string.h>

#define OLD_KEY_STAYS "Still signing with the previous key"

/* A property's id is its slot in the watch. */
G_STATIC_ASSERT (GST_FLOWSIG_KEY_N_IDS <= GST_FLOWSIG_WATCH_SLOTS);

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

/* With the lock. Takes both. With a mismatch, the old key stays. */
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

static void
watch (GstFlowsigKeySource *self, guint id)
{
  gst_flowsig_watch_set (&self->watch, id, self->texts[id]);
}

/* With the lock. Keeps the old key after a failure. */
static gboolean
reload_bare (GstFlowsigKeySource *self, GError **error)
{
  watch (self, GST_FLOWSIG_KEY_FILE);
  watch (self, GST_FLOWSIG_KEY_PASSPHRASE_FILE);

  FlowsigKey *bare = load_bare (self->texts, error);

  self->refused = !bare;
  if (bare) {
    g_clear_pointer (&self->bare, flowsig_key_unref);
    self->bare = bare;
  }
  return bare != NULL;
}

/* With the lock. */
static FlowsigKey *
certify (GstFlowsigKeySource *self, GError **error)
{
  watch (self, GST_FLOWSIG_KEY_CERTIFICATE_FILE);
  return add_certificate (self->texts, self->bare, error);
}

/* A file that is cut after a certificate reads well, but receivers could not
 * follow what is left of the chain. */
static gboolean
is_cut_short (const GPtrArray *chain, const GPtrArray *old)
{
  const GstFlowsigDates *last =
      chain->len > 0 ? chain->pdata[chain->len - 1] : NULL;

  for (guint i = 1; last && i < old->len; i++)
    if (g_str_equal (
            ((GstFlowsigDates *) old->pdata[i])->subject, last->issuer))
      return TRUE;
  return FALSE;
}

static gint64
find_start (const GPtrArray *chain)
{
  gint64 start = G_MININT64;

  for (guint i = 0; i < chain->len; i++)
    start = MAX (start, ((GstFlowsigDates *) chain->pdata[i])->from);
  return start;
}

/* Whether receivers that accept the old chain now would accept the new one. */
static gboolean
may_take_over (FlowsigKey *key, FlowsigKey *old_key, GError **error)
{
  g_autoptr (GPtrArray) chain = gst_flowsig_dates_of_key (key);
  g_autoptr (GPtrArray) old = gst_flowsig_dates_of_key (old_key);
  gint64 now = g_get_real_time ();

  if (now < find_start (old) || now > gst_flowsig_dates_get_end (old))
    return TRUE;
  if (now > gst_flowsig_dates_get_end (chain))
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING,
        "certificate-file has expired; put a current certificate there");
  else if (is_cut_short (chain, old))
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING,
        "certificate-file has lost an issuer's certificate; append it, or if "
        "that is meant, set certificate-file again or restart");
  else
    return now >= find_start (chain);
  return FALSE;
}

static gboolean
locate (GstFlowsigKeySource *self, gchar **texts, guint id, GError **error)
{
  return gst_flowsig_watch_locate (&self->watch, id, &texts[id], error);
}

/* The key and its certificate change together, or not at all. The key is not
 * opened again without need: that may take a token's PIN. */
static gboolean
reload (gpointer owner, GError **error)
{
  GstFlowsigKeySource *self = owner;
  gboolean is_new =
      gst_flowsig_watch_has_changed (&self->watch, GST_FLOWSIG_KEY_FILE) ||
      (self->refused &&
          gst_flowsig_watch_has_changed (
              &self->watch, GST_FLOWSIG_KEY_PASSPHRASE_FILE));
  gchar *texts[GST_FLOWSIG_KEY_N_IDS];

  memcpy (texts, self->texts, sizeof texts);
  if (!locate (self, texts, GST_FLOWSIG_KEY_CERTIFICATE_FILE, error) ||
      (is_new &&
          !(locate (self, texts, GST_FLOWSIG_KEY_FILE, error) &&
              locate (self, texts, GST_FLOWSIG_KEY_PASSPHRASE_FILE, error))))
    return FALSE;

  g_autoptr (FlowsigKey) bare =
      is_new ? load_bare (texts, error) : flowsig_key_ref (self->bare);
  g_autoptr (FlowsigKey) key =
      bare ? add_certificate (texts, bare, error) : NULL;
  if (!key || !gst_flowsig_watch_is_steady (&self->watch) ||
      !may_take_over (key, self->key, error))
    return FALSE;

  flowsig_key_unref (self->bare);
  self->bare = g_steal_pointer (&bare);
  self->refused &= !is_new;
  self->has_new_secret = is_new;
  use_key (self, g_steal_pointer (&key), NULL);
  return TRUE;
}

static void
forget_dates (GstFlowsigKeySource *self)
{
  g_clear_pointer (&self->dated_key, flowsig_key_unref);
  g_clear_pointer (&self->dates, g_ptr_array_unref);
}

static void
tick (gpointer owner)
{
  GstFlowsigKeySource *self = owner;
  GQueue warnings = G_QUEUE_INIT;

  if (self->has_new_secret)
    gst_flowsig_warn_about_exposed_secrets (self->element);
  self->has_new_secret = FALSE;

  GST_OBJECT_LOCK (self->element);
  g_autoptr (FlowsigKey) key = self->key ? flowsig_key_ref (self->key) : NULL;
  GST_OBJECT_UNLOCK (self->element);
  if (!key)
    return;
  if (key != self->dated_key) {
    forget_dates (self);
    self->dated_key = flowsig_key_ref (key);
    self->dates = gst_flowsig_dates_of_key (key);
  }
  gst_flowsig_expiry_find (self->warned, self->element, self->dates, &warnings);
  gst_flowsig_expiry_post (self->element, &warnings);
}

static const GstFlowsigWatchFuncs watch_funcs = { reload, NULL, tick };

gboolean
gst_flowsig_key_start (GstFlowsigKeySource *self, GError **error)
{
  gst_flowsig_watch_stop (&self->watch);
  g_mutex_lock (&self->lock);
  FlowsigKey *key = reload_bare (self, error) ? certify (self, error) : NULL;

  if (!key)
    g_clear_pointer (&self->bare, flowsig_key_unref);
  use_key (self, key, NULL);
  g_mutex_unlock (&self->lock);

  if (key) {
    tick (self);
    gst_flowsig_watch_start (&self->watch);
  }
  return key != NULL;
}

void
gst_flowsig_key_stop (GstFlowsigKeySource *self)
{
  gst_flowsig_watch_stop (&self->watch);
  forget_dates (self);
  g_hash_table_remove_all (self->warned);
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
    FlowsigKey *key = certify (self, &mismatch);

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

void
gst_flowsig_key_init (
    GstFlowsigKeySource *self, GstElement *element, gint *changed)
{
  self->element = element;
  self->changed = changed;
  g_mutex_init (&self->lock);
  gst_flowsig_watch_init (
      &self->watch, element, &watch_funcs, self, &self->lock);
  self->warned = gst_flowsig_expiry_new ();
}

void
gst_flowsig_key_clear (GstFlowsigKeySource *self)
{
  gst_flowsig_watch_clear (&self->watch);
  forget_dates (self);
  g_hash_table_unref (self->warned);
  for (gsize i = 0; i < G_N_ELEMENTS (self->texts); i++)
    gst_flowsig_set_secret (&self->texts[i], NULL);
  g_clear_pointer (&self->bare, flowsig_key_unref);
  g_clear_pointer (&self->key, flowsig_key_unref);
  g_clear_error (&self->mismatch);
  g_mutex_clear (&self->lock);
}
