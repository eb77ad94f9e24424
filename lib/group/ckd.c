/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Centralised key distribution. A controller in the largest part has a channel
 * to each other member, and sends a new secret down all of them. It stays the
 * controller for as long as it stays in that part.
 *
 * Channels start with an offer and answers of ephemeral Diffie-Hellman. Their
 * keys move on with each epoch, so that today's open no earlier one. */
#include "group/protocol.h"

#include "base/openssl.h"

#define TAG_SIZE 16
#define ENVELOPE_SIZE (sizeof (FlowsigSecret) + TAG_SIZE)

G_DEFINE_AUTOPTR_CLEANUP_FUNC (EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)

typedef struct
{
  guint size;
  FlowsigMemberId ids[FLOWSIG_GROUP_MAX_MEMBERS];
  /* The controller has every member's, and the others only their own. */
  FlowsigSecret channels[FLOWSIG_GROUP_MAX_MEMBERS];
  /* Members outside the largest part learn both from the offer. */
  guint controller;
  gboolean keeps_channels;

  gboolean awaits_offer;
  gboolean awaits_answer[FLOWSIG_GROUP_MAX_MEMBERS];
  guint answers_due;
  FlowsigSecret ephemeral;
  FlowsigSecret chosen;
} State;

static void
derive (FlowsigRun *run, FlowsigSecret *result, const FlowsigSecret *from,
    const gchar *label, guint member)
{
  g_auto (FlowsigSecret) input = *from;

  run->curve->failed |= !flowsig_derive (&input, &run->view_id, label,
      (FlowsigSlice){ &run->ids[member], sizeof run->ids[member] },
      result->data, sizeof *result);
}

static void
open_channel (
    State *state, FlowsigRun *run, guint member, const FlowsigPoint *other)
{
  g_auto (FlowsigPoint) shared;

  flowsig_point_multiply (run->curve, &shared, &state->ephemeral, other);
  flowsig_scalar_from_point (run->curve, &state->channels[member], &shared);
}

/* AES-GCM, under a key that the view's id makes unique, so its IV is zeros. The
 * channel's key moves on. */
static gboolean
use_channel (State *state, FlowsigRun *run, guint member, gboolean seals,
    guint8 envelope[ENVELOPE_SIZE])
{
  static const guint8 iv[12];
  g_autoptr (EVP_CIPHER_CTX) cipher = EVP_CIPHER_CTX_new ();
  FlowsigSecret *channel = &state->channels[member];
  guint8 *secret = state->chosen.data;
  guint8 *tag = envelope + sizeof (FlowsigSecret);
  g_auto (FlowsigSecret) key;
  gint size;

  derive (run, &key, channel, "flowsig envelope", member);
  derive (run, channel, channel, "flowsig channel", member);
  return cipher &&
      EVP_CipherInit_ex (
          cipher, EVP_aes_256_gcm (), NULL, key.data, iv, seals) == 1 &&
      EVP_CipherUpdate (cipher, seals ? envelope : secret, &size,
          seals ? secret : envelope, sizeof (FlowsigSecret)) == 1 &&
      (seals ||
          EVP_CIPHER_CTX_ctrl (cipher, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, tag) ==
              1) &&
      EVP_CipherFinal_ex (cipher, tag, &size) == 1 &&
      (!seals ||
          EVP_CIPHER_CTX_ctrl (cipher, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, tag) ==
              1);
}

static void
send_envelopes (State *state, FlowsigRun *run)
{
  GByteArray *step = flowsig_run_send (run);

  flowsig_scalar_random (run->curve, &state->chosen);
  for (guint i = 0; i < run->size; i++)
    if (i != run->self)
      run->curve->failed |= !use_channel (
          state, run, i, TRUE, flowsig_byte_array_grow (step, ENVELOPE_SIZE));
}

static GByteArray *
send_ephemeral (State *state, FlowsigRun *run)
{
  GByteArray *step = flowsig_run_send (run);
  FlowsigPoint point;

  flowsig_scalar_random (run->curve, &state->ephemeral);
  flowsig_point_multiply (run->curve, &point, &state->ephemeral, NULL);
  flowsig_append (step, &point, sizeof point);
  return step;
}

static void
inherit (State *state, const FlowsigRun *run, const State *previous)
{
  gint controller =
      flowsig_run_find_companion (run, &previous->ids[previous->controller]);

  state->keeps_channels = controller >= 0;
  state->controller = (guint) MAX (controller, 0);
  for (guint i = 0; state->keeps_channels && i < previous->size; i++) {
    gint index = flowsig_run_find_companion (run, &previous->ids[i]);

    if (index >= 0)
      state->channels[index] = previous->channels[i];
  }
}

static gpointer
ckd_start (FlowsigRun *run, gconstpointer previous)
{
  State *state = g_rc_box_new0 (State);

  state->size = run->size;
  memcpy (state->ids, run->ids, sizeof state->ids);
  if (previous && run->parts[run->self] == 0)
    inherit (state, run, previous);
  state->awaits_offer = run->size > 1 &&
      (!state->keeps_channels || flowsig_run_count_parts (run) > 1);

  if (run->self == state->controller && state->awaits_offer)
    flowsig_append_number (
        send_ephemeral (state, run), 1, (guint) state->keeps_channels);
  else if (run->self == state->controller)
    send_envelopes (state, run);
  return state;
}

static gboolean
receive_offer (State *state, FlowsigRun *run, guint from, FlowsigCursor *step)
{
  FlowsigPoint offer;

  if (run->parts[from] != 0 || !flowsig_point_read (run->curve, step, &offer))
    return FALSE;
  guint64 keeps_channels = flowsig_cursor_number (step, 1);
  if (keeps_channels > 1 ||
      (run->parts[run->self] == 0 &&
          (from != state->controller ||
              keeps_channels != (guint) state->keeps_channels)))
    return FALSE;

  state->controller = from;
  state->awaits_offer = FALSE;
  for (guint i = 0; i < run->size; i++) {
    state->awaits_answer[i] =
        i != from && (!keeps_channels || run->parts[i] != 0);
    state->answers_due += (guint) state->awaits_answer[i];
  }
  if (state->awaits_answer[run->self]) {
    send_ephemeral (state, run);
    open_channel (state, run, run->self, &offer);
  }
  return TRUE;
}

static gboolean
receive_answer (State *state, FlowsigRun *run, guint from, FlowsigCursor *step)
{
  FlowsigPoint answer;

  if (!flowsig_point_read (run->curve, step, &answer))
    return FALSE;
  state->awaits_answer[from] = FALSE;
  state->answers_due--;
  if (run->self == state->controller) {
    open_channel (state, run, from, &answer);
    if (state->answers_due == 0)
      send_envelopes (state, run);
  }
  return TRUE;
}

static gboolean
receive_envelopes (State *state, FlowsigRun *run, FlowsigCursor *step)
{
  for (guint i = 0; i < run->size; i++) {
    guint8 envelope[ENVELOPE_SIZE];

    if (i == state->controller)
      continue;
    flowsig_cursor_copy (step, envelope, sizeof envelope);
    if (i == run->self && !use_channel (state, run, i, FALSE, envelope))
      return FALSE;
  }
  flowsig_run_finish (run, &state->chosen);
  flowsig_secret_wipe (&state->chosen);
  flowsig_secret_wipe (&state->ephemeral);
  return TRUE;
}

static gboolean
ckd_receive (gpointer data, FlowsigRun *run, guint from, FlowsigCursor *step)
{
  State *state = data;

  if (state->awaits_offer)
    return receive_offer (state, run, from, step);
  if (state->answers_due > 0)
    return state->awaits_answer[from] &&
        receive_answer (state, run, from, step);
  return from == state->controller && receive_envelopes (state, run, step);
}

const FlowsigProtocol flowsig_ckd_protocol = { "ckd", ckd_start, ckd_receive,
  flowsig_state_free };
