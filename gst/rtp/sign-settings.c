/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "rtp/sign-settings.h"

#include "common/props.h"

#include <string.h>

void
gst_flowsig_sign_settings_clear (GstFlowsigSignSettings *settings)
{
  g_clear_pointer (&settings->key, flowsig_key_unref);
  g_clear_pointer (&settings->context, g_free);
  g_clear_pointer (&settings->mutable_extensions, g_free);
}

guint
gst_flowsig_sign_settings_get_id (
    const GstFlowsigSignSettings *settings, const GstCaps *caps)
{
  GstFlowsigExtmap extmap;

  gst_flowsig_extmap_read (&extmap, caps);
  if (settings->carriage == FLOWSIG_CARRIAGE_TRAILER ||
      extmap.taken[settings->extension_id])
    return 0;
  return settings->extension_id;
}

/* A block has one list of mutable extensions. All else that caps decide is
 * settled for each packet as it comes. */
gboolean
gst_flowsig_sign_settings_share_block (
    const GstFlowsigSignSettings *settings, const GstCaps *a, const GstCaps *b)
{
  GstFlowsigExtmap first, second;

  if (settings->mutable_extensions)
    return TRUE;
  gst_flowsig_extmap_read (&first, a);
  gst_flowsig_extmap_read (&second, b);
  for (guint i = 0; i < first.rewritten.n_ids; i++)
    if (!memchr (second.rewritten.ids, first.rewritten.ids[i],
            second.rewritten.n_ids))
      return FALSE;
  return first.rewritten.n_ids == second.rewritten.n_ids;
}

static gboolean
parse_ids (const gchar *text, GstFlowsigIds *ids, GError **error)
{
  g_auto (GStrv) words = g_strsplit_set (text, ", ", -1);
  guint64 id;

  ids->n_ids = 0;
  for (gchar **word = words; *word; word++) {
    if (**word == '\0' || strcmp (text, "none") == 0)
      continue;
    if (ids->n_ids == FLOWSIG_MAX_MUTABLE_EXTENSIONS ||
        !g_ascii_string_to_unsigned (*word, 10, 1, G_MAXUINT8, &id, NULL)) {
      g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING,
          "mutable-extensions takes up to %d ids from 1 to 255, as in \"3,5\", "
          "or \"none\"",
          FLOWSIG_MAX_MUTABLE_EXTENSIONS);
      return FALSE;
    }
    ids->ids[ids->n_ids++] = (guint8) id;
  }
  return TRUE;
}

void
gst_flowsig_sign_settings_apply (const GstFlowsigSignSettings *settings,
    const GstCaps *caps, FlowsigSigner *signer)
{
  GstFlowsigExtmap extmap;

  gst_flowsig_extmap_read (&extmap, caps);
  if (settings->mutable_extensions)
    parse_ids (settings->mutable_extensions, &extmap.rewritten, NULL);

  /* The signer's 0 would sign each packet of a buffer list apart. */
  flowsig_signer_set_period (
      signer, settings->period == 0 ? G_MAXINT : settings->period);
  flowsig_signer_set_key (signer, settings->key, NULL);
  flowsig_signer_set_max_block_size (signer, settings->max_block_size);
  flowsig_signer_set_packet_size (signer,
      settings->max_packet_size ? settings->max_packet_size
                                : FLOWSIG_DEFAULT_PACKET_SIZE);
  flowsig_signer_set_flush_on_marker (signer, settings->flush_on_marker);
  flowsig_signer_set_chaining (signer, settings->chaining);
  flowsig_signer_set_expected_loss (signer, settings->expected_loss);
  flowsig_signer_set_tree_degree (signer, settings->tree_degree);
  flowsig_signer_set_hash_size (signer, settings->hash_size);
  flowsig_signer_set_carriage (signer,
      gst_flowsig_sign_settings_get_id (settings, caps)
          ? FLOWSIG_CARRIAGE_EXTENSION
          : FLOWSIG_CARRIAGE_TRAILER);
  flowsig_signer_set_extension (
      signer, settings->extension_id, extmap.one_byte);
  flowsig_signer_set_mutable_extensions (
      signer, extmap.rewritten.ids, extmap.rewritten.n_ids);
}

gsize
gst_flowsig_sign_settings_check (
    const GstFlowsigSignSettings *settings, const GstCaps *caps, GError **error)
{
  g_autoptr (FlowsigSigner) signer =
      flowsig_signer_new (settings->key, NULL, error);
  GstFlowsigIds ids;

  if (!signer || !gst_flowsig_check_hash_size (settings->hash_size, error) ||
      (settings->mutable_extensions &&
          !parse_ids (settings->mutable_extensions, &ids, error)))
    return 0;

  gst_flowsig_sign_settings_apply (settings, caps, signer);
  gsize overhead = flowsig_signer_get_max_overhead (signer);
  if (settings->max_packet_size > 0 &&
      overhead + GST_FLOWSIG_MIN_MTU > settings->max_packet_size) {
    g_set_error (error, FLOWSIG_ERROR, FLOWSIG_ERROR_SETTING,
        "with blocks of %u, a proof takes %" G_GSIZE_FORMAT
        " bytes (%" G_GSIZE_FORMAT
        " of them the %s signature), which leaves no room for a packet in "
        "max-packet-size (%u); lower max-block-size, use chaining=saida, or "
        "tree with tree-degree=2, or a key with a smaller signature, or raise "
        "max-packet-size",
        settings->max_block_size, overhead,
        flowsig_key_get_signature_size (settings->key),
        flowsig_key_get_scheme (settings->key), settings->max_packet_size);
    return 0;
  }
  return overhead;
}
