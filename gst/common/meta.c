/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "common/meta.h"

#include "common/verdict.h"

/* A change of key can fall within a frame. */
#define MAX_SIGNERS 2
/* The buffer is a decoded picture, or a copy of one. */
#define FLAG_PICTURE GST_META_FLAG_LAST

typedef enum
{
  FIELD_VERDICT,
  FIELD_INTACT,
  FIELD_FINGERPRINT,
  FIELD_SIGNED_TIME,
  FIELD_NAME,
  FIELD_LEVEL,
  FIELD_LEVELS,
  FIELD_CHECKED_BITS,
  FIELD_STATE,
  N_FIELDS,
} Field;

static const gchar *const field_names[N_FIELDS] = {
  [FIELD_VERDICT] = "verdict",
  [FIELD_INTACT] = "intact",
  [FIELD_FINGERPRINT] = "fingerprint",
  [FIELD_SIGNED_TIME] = "signed-time",
  [FIELD_NAME] = "name",
  [FIELD_LEVEL] = "level",
  [FIELD_LEVELS] = "levels",
  [FIELD_CHECKED_BITS] = "checked-bits",
  [FIELD_STATE] = "private-state",
};

#if !GST_CHECK_VERSION(1, 26, 0)
static GQuark field_quarks[N_FIELDS];
#endif

/* The provisional packets behind a meta. It changes only while unshared. */
typedef struct
{
  gatomicrefcount users;
  GHashTable *packets;
} Pending;

static const GstMetaInfo *meta_info;
static GType pending_type;
static GQuark video_meta_name;
static GQuark video_pool_name;
/* Copying an empty value is quicker than g_value_init(). */
static GValue no_text;
static GValue no_number;

static Pending *
pending_ref (Pending *pending)
{
  g_atomic_ref_count_inc (&pending->users);
  return pending;
}

static void
pending_unref (Pending *pending)
{
  if (!g_atomic_ref_count_dec (&pending->users))
    return;
  g_hash_table_unref (pending->packets);
  g_free (pending);
}

static void
pending_add (gpointer packet, gpointer unused, gpointer pending)
{
  g_hash_table_add (
      ((Pending *) pending)->packets, flowsig_packet_ref (packet));
}

/* Before 1.26, each use of a field's name takes a lock that all threads share.
 */
static const GValue *
get_field (const GstStructure *fields, Field field)
{
#if GST_CHECK_VERSION(1, 26, 0)
  return gst_structure_get_value (fields, field_names[field]);
#else
  return gst_structure_id_get_value (fields, field_quarks[field]);
#endif
}

static void
take_field (GstStructure *fields, Field field, GValue *value)
{
#if GST_CHECK_VERSION(1, 26, 0)
  gst_structure_take_value_static_str (fields, field_names[field], value);
#else
  gst_structure_id_take_value (fields, field_quarks[field], value);
#endif
}

static void
copy_field (GstStructure *fields, Field field, const GValue *value)
{
  GValue copy = G_VALUE_INIT;

  gst_value_init_and_copy (&copy, value);
  take_field (fields, field, &copy);
}

static const gchar *
get_text (const GstStructure *fields, Field field)
{
  const GValue *value = get_field (fields, field);

  return value && G_VALUE_HOLDS_STRING (value) ? g_value_get_string (value)
                                               : NULL;
}

static Pending *
get_pending (const GstStructure *fields)
{
  const GValue *value = get_field (fields, FIELD_STATE);

  return value ? g_value_get_boxed (value) : NULL;
}

static Pending *
get_writable_pending (GstStructure *fields)
{
  Pending *old = get_pending (fields);
  GValue value = G_VALUE_INIT;

  if (old && g_atomic_ref_count_compare (&old->users, 1))
    return old;

  Pending *pending = g_new (Pending, 1);
  g_atomic_ref_count_init (&pending->users);
  pending->packets = g_hash_table_new_full (
      NULL, NULL, (GDestroyNotify) flowsig_packet_unref, NULL);
  if (old)
    g_hash_table_foreach (old->packets, pending_add, pending);
  g_value_take_boxed (g_value_init (&value, pending_type), pending);
  take_field (fields, FIELD_STATE, &value);
  return pending;
}

/* A key's text is copied, because a buffer may outlive the key. It is known to
 * be UTF-8, and filling it in afterwards spares GStreamer's check. */
static void
set_text (GstStructure *fields, Field field, const gchar *text)
{
  GValue value = no_text;

  take_field (fields, field, &value);
  g_value_set_string ((GValue *) get_field (fields, field), text);
}

static void
set_number (GstStructure *fields, Field field, guint64 number)
{
  GValue value = no_number;

  g_value_set_uint64 (&value, number);
  take_field (fields, field, &value);
}

static void
set_verdict (GstStructure *fields, FlowsigVerdict verdict)
{
  GValue value = no_text;

  g_value_set_static_string (&value, flowsig_verdict_get_name (verdict));
  take_field (fields, FIELD_VERDICT, &value);
}

static void
set_intact (GstStructure *fields, gboolean intact)
{
  gst_structure_set (
      fields, field_names[FIELD_INTACT], G_TYPE_BOOLEAN, intact, NULL);
}

static gboolean
is_broken (const GstStructure *fields)
{
  const GValue *intact = get_field (fields, FIELD_INTACT);

  return intact && G_VALUE_HOLDS_BOOLEAN (intact) &&
      !g_value_get_boolean (intact);
}

static gboolean
has_verdict (const GstStructure *fields, FlowsigVerdict verdict)
{
  return g_strcmp0 (get_text (fields, FIELD_VERDICT),
             flowsig_verdict_get_name (verdict)) == 0;
}

static gboolean
is_refusal (const GstStructure *fields)
{
  return !get_field (fields, FIELD_FINGERPRINT);
}

static void
set_levels (GstStructure *fields, const FlowsigPacket *packet)
{
  gst_structure_set (fields, field_names[FIELD_LEVEL], G_TYPE_UINT,
      flowsig_packet_get_level (packet), field_names[FIELD_LEVELS], G_TYPE_UINT,
      flowsig_key_get_levels (flowsig_packet_get_signer (packet)),
      field_names[FIELD_CHECKED_BITS], G_TYPE_UINT,
      flowsig_packet_get_checked_bits (packet), NULL);
}

static GstStructure *
fields_of (GstMeta *meta)
{
  return meta ? gst_custom_meta_get_structure ((GstCustomMeta *) meta) : NULL;
}

static GstStructure *
next_fields (GstBuffer *buffer, gpointer *cursor)
{
  return fields_of (
      gst_buffer_iterate_meta_filtered (buffer, cursor, meta_info->api));
}

static gboolean
remove_verdict (GstBuffer *buffer, GstMeta **meta, gpointer unused)
{
  if ((*meta)->info == meta_info)
    *meta = NULL;
  return TRUE;
}

/* Returns the empty fields of what is then the buffer's only meta. */
static GstStructure *
start_over (GstBuffer *buffer)
{
  gst_buffer_foreach_meta (buffer, remove_verdict, NULL);
  return fields_of (gst_buffer_add_meta (buffer, meta_info, NULL));
}

void
gst_flowsig_meta_attach (GstBuffer *buffer, FlowsigPacket *packet)
{
  FlowsigVerdict verdict = gst_flowsig_packet_get_verdict (packet);
  const FlowsigKey *signer = flowsig_packet_get_signer (packet);
  GstStructure *fields = start_over (buffer);

  set_verdict (fields, verdict);
  if (flowsig_packet_get_carriage (packet) == FLOWSIG_CARRIAGE_FRAME)
    set_intact (fields,
        (flowsig_packet_get_frame_flags (packet) & FLOWSIG_FRAME_INTACT) != 0);
  if (verdict != FLOWSIG_VERDICT_AUTHENTIC &&
      verdict != FLOWSIG_VERDICT_PROVISIONAL)
    return;

  set_text (fields, FIELD_FINGERPRINT, flowsig_key_get_fingerprint (signer));
  set_number (fields, FIELD_SIGNED_TIME,
      (guint64) (flowsig_packet_get_time (packet) / G_TIME_SPAN_MILLISECOND));
  if (flowsig_key_get_name (signer))
    set_text (fields, FIELD_NAME, flowsig_key_get_name (signer));
  if (flowsig_key_get_levels (signer) > 1)
    set_levels (fields, packet);
  if (verdict == FLOWSIG_VERDICT_PROVISIONAL)
    pending_add (packet, NULL, get_writable_pending (fields));
}

void
gst_flowsig_meta_attach_carrier (GstBuffer *buffer)
{
  set_verdict (start_over (buffer), FLOWSIG_VERDICT_CARRIER);
}

/* `to` is empty. */
static void
copy_fields (GstStructure *to, const GstStructure *from)
{
  gint count = gst_structure_n_fields (from);

  for (Field field = 0; field < N_FIELDS; field++)
    if (get_field (from, field))
      copy_field (to, field, get_field (from, field));
  /* An application may have added its own. */
  for (gint i = 0; i < count && gst_structure_n_fields (to) < count; i++) {
    const gchar *name = gst_structure_nth_field_name (from, i);

    gst_structure_set_value (to, name, gst_structure_get_value (from, name));
  }
}

static gboolean
have_same_text (const GstStructure *a, const GstStructure *b, Field field)
{
  return g_strcmp0 (get_text (a, field), get_text (b, field)) == 0;
}

static void
keep_lower (GstStructure *to, const GstStructure *from, Field field)
{
  const GValue *offered = get_field (from, field);
  const GValue *kept = offered ? get_field (to, field) : NULL;

  if (kept && gst_value_compare (offered, kept) == GST_VALUE_LESS_THAN)
    copy_field (to, field, offered);
}

/* Both are of one signer. */
static void
merge_fields (GstStructure *to, const GstStructure *from)
{
  Pending *pending = get_pending (from);

  keep_lower (to, from, FIELD_SIGNED_TIME);
  keep_lower (to, from, FIELD_LEVEL);
  keep_lower (to, from, FIELD_CHECKED_BITS);
  if (pending && pending != get_pending (to))
    g_hash_table_foreach (
        pending->packets, pending_add, get_writable_pending (to));
}

/* Leaves one refusal, or else one meta for each signer, all with the verdict
 * of the weakest packet. So a reader of only the first meta is not misled. */
static void
merge (GstBuffer *buffer, const GstStructure *from)
{
  gboolean provisional = has_verdict (from, FLOWSIG_VERDICT_PROVISIONAL);
  gboolean broken = is_broken (from);
  GstStructure *fields, *same_signer = NULL;
  gpointer cursor = NULL;
  guint signers = 0;

  for (; (fields = next_fields (buffer, &cursor)); signers++) {
    if (is_refusal (fields))
      return;
    provisional |= has_verdict (fields, FLOWSIG_VERDICT_PROVISIONAL);
    broken |= is_broken (fields);
    if (have_same_text (fields, from, FIELD_FINGERPRINT) &&
        have_same_text (fields, from, FIELD_NAME))
      same_signer = fields;
  }

  if (is_refusal (from)) {
    copy_fields (start_over (buffer), from);
    return;
  }
  if (!same_signer && signers >= MAX_SIGNERS) {
    set_verdict (start_over (buffer), FLOWSIG_VERDICT_WRONG_SIGNER);
    return;
  }
  if (same_signer)
    merge_fields (same_signer, from);
  else
    copy_fields (
        fields_of (gst_buffer_add_meta (buffer, meta_info, NULL)), from);
  for (cursor = NULL; provisional && (fields = next_fields (buffer, &cursor));)
    set_verdict (fields, FLOWSIG_VERDICT_PROVISIONAL);
  for (cursor = NULL; broken && (fields = next_fields (buffer, &cursor));)
    set_intact (fields, FALSE);
}

/* By name, since the plugin does not link to the video library. */
static gboolean
is_picture (GstBuffer *buffer)
{
  GType pool = buffer->pool ? G_OBJECT_TYPE (buffer->pool) : G_TYPE_INVALID;
  gpointer cursor = NULL;

  for (GstMeta *meta; (meta = gst_buffer_iterate_meta (buffer, &cursor));)
    if (g_type_qname (meta->info->api) == video_meta_name)
      return TRUE;
  while (pool && g_type_qname (pool) != video_pool_name)
    pool = g_type_parent (pool);
  return pool != G_TYPE_INVALID;
}

/* Encoders ask for a meta just as decoders and filters do, so only the buffer
 * tells. A picture goes into one from a pool, or into a copy of itself. */
static gboolean
is_encoding_of (GstBuffer *buffer, GstBuffer *picture)
{
  gsize size = gst_buffer_get_size (buffer);

  return !buffer->pool && !is_picture (buffer) && size != 0 &&
      size != gst_buffer_get_size (picture);
}

static gboolean
transform (GstBuffer *to, GstCustomMeta *meta, GstBuffer *from, GQuark type,
    gpointer data, gpointer unused)
{
  gboolean from_picture =
      GST_META_FLAG_IS_SET (meta, FLAG_PICTURE) || is_picture (from);

  if (!GST_META_TRANSFORM_IS_COPY (type) || !gst_buffer_is_writable (to))
    return FALSE;
  if (to == from || (from_picture && is_encoding_of (to, from)))
    return TRUE;

  merge (to, gst_custom_meta_get_structure (meta));
  gpointer cursor = NULL;
  for (GstMeta *copy; from_picture &&
       (copy = gst_buffer_iterate_meta_filtered (to, &cursor, meta_info->api));)
    GST_META_FLAG_SET (copy, FLAG_PICTURE);
  return TRUE;
}

void
gst_flowsig_meta_register (void)
{
  /* Without tags, depayloaders and decoders copy the meta to their output. */
  static const gchar *no_tags[] = { NULL };

  if (meta_info)
    return;
  meta_info =
      gst_meta_register_custom ("FlowsigMeta", no_tags, transform, NULL, NULL);
  pending_type = g_boxed_type_register_static ("GstFlowVerifyState",
      (GBoxedCopyFunc) pending_ref, (GBoxedFreeFunc) pending_unref);
  video_meta_name = g_quark_from_static_string ("GstVideoMetaAPI");
  video_pool_name = g_quark_from_static_string ("GstVideoBufferPool");
  g_value_init (&no_text, G_TYPE_STRING);
  g_value_init (&no_number, G_TYPE_UINT64);
#if !GST_CHECK_VERSION(1, 26, 0)
  for (gsize i = 0; i < N_FIELDS; i++)
    field_quarks[i] = g_quark_from_static_string (field_names[i]);
#endif
}

static gboolean
fails_a_level (gpointer packet, gpointer unused, gpointer last)
{
  *(FlowsigPacket **) last = packet;
  return flowsig_packet_raise_level (packet, 0) != FLOWSIG_VERDICT_AUTHENTIC;
}

gboolean
gst_flowsig_meta_raise (GstBuffer *buffer)
{
  gboolean writable = gst_buffer_is_writable (buffer);
  gboolean proved = FALSE;
  gpointer cursor = NULL;
  GstStructure *fields;

  while ((fields = next_fields (buffer, &cursor))) {
    Pending *pending = get_pending (fields);
    FlowsigPacket *last = NULL;

    if (is_refusal (fields))
      return FALSE;
    if (pending && g_hash_table_find (pending->packets, fails_a_level, &last)) {
      if (writable)
        set_verdict (start_over (buffer), FLOWSIG_VERDICT_BAD_SIGNATURE);
      return FALSE;
    }
    if (last && writable)
      set_levels (fields, last);
    /* Without packets of its own, it is provisional for the other signer's. */
    proved |= pending || has_verdict (fields, FLOWSIG_VERDICT_AUTHENTIC);
  }

  for (cursor = NULL;
       proved && writable && (fields = next_fields (buffer, &cursor));) {
    set_verdict (fields, FLOWSIG_VERDICT_AUTHENTIC);
    gst_structure_remove_field (fields, field_names[FIELD_STATE]);
  }
  return proved;
}
