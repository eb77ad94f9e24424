/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "group/protocol.h"

const FlowsigProtocol *
flowsig_protocol_get (FlowsigGroupProtocol protocol)
{
  static const FlowsigProtocol *const protocols[] = {
    [FLOWSIG_GROUP_PROTOCOL_TGDH] = &flowsig_tgdh_protocol,
    [FLOWSIG_GROUP_PROTOCOL_STR] = &flowsig_str_protocol,
    [FLOWSIG_GROUP_PROTOCOL_GDH] = &flowsig_gdh_protocol,
    [FLOWSIG_GROUP_PROTOCOL_CKD] = &flowsig_ckd_protocol,
    [FLOWSIG_GROUP_PROTOCOL_BD] = &flowsig_bd_protocol,
  };

  return (guint) protocol < G_N_ELEMENTS (protocols) ? protocols[protocol]
                                                     : NULL;
}

guint
flowsig_run_count_parts (const FlowsigRun *run)
{
  return run->parts[run->size - 1] + 1;
}

guint
flowsig_run_count_part (const FlowsigRun *run, guint part)
{
  guint count = 0;

  for (guint i = 0; i < run->size; i++)
    count += run->parts[i] == part;
  return count;
}

gint
flowsig_run_find_companion (const FlowsigRun *run, const FlowsigMemberId *id)
{
  for (guint i = 0; i < run->size; i++)
    if (run->parts[i] == run->parts[run->self] &&
        memcmp (&run->ids[i], id, sizeof *id) == 0)
      return (gint) i;
  return -1;
}

GByteArray *
flowsig_run_send (FlowsigRun *run)
{
  g_queue_push_tail (&run->steps, g_byte_array_new ());
  return g_queue_peek_tail (&run->steps);
}

void
flowsig_run_send_point (FlowsigRun *run, const FlowsigPoint *point)
{
  flowsig_append (flowsig_run_send (run), point, sizeof *point);
}

void
flowsig_run_finish (FlowsigRun *run, const FlowsigSecret *secret)
{
  run->secret = *secret;
  run->is_finished = TRUE;
}

void
flowsig_run_finish_with_point (FlowsigRun *run, const FlowsigPoint *point)
{
  g_auto (FlowsigSecret) secret;

  run->curve->failed |= flowsig_point_is_identity (point);
  flowsig_scalar_from_point (run->curve, &secret, point);
  flowsig_run_finish (run, &secret);
}

void
flowsig_state_free (gpointer state)
{
  explicit_bzero (state, g_rc_box_get_size (state));
  g_rc_box_release (state);
}
