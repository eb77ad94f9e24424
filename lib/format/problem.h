/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Why a certificate was refused. It only explains, and decides no verdict. */
#pragma once

#include <flowsig/packet.h>

#define FLOWSIG_PROBLEM_REVOKED "certificate revoked"

/* All zeros if there is none. */
typedef struct
{
  /* Static. */
  const gchar *text;
  FlowsigCertificateFault fault;
  /* With its name. NULL unless the keyring or a trusted issuer stands for it.
   */
  FlowsigKey *key;
} FlowsigProblem;

#define FLOWSIG_NO_PROBLEM ((FlowsigProblem){ 0 })

static inline gboolean
flowsig_problem_is_revoked (FlowsigProblem problem)
{
  return g_strcmp0 (problem.text, FLOWSIG_PROBLEM_REVOKED) == 0;
}

/* `kept` owns its key, and `problem` borrows its own. */
static inline void
flowsig_problem_keep (FlowsigProblem *kept, FlowsigProblem problem)
{
  if (problem.key)
    flowsig_key_ref (problem.key);
  if (kept->key)
    flowsig_key_unref (kept->key);
  *kept = problem;
}

static inline void
flowsig_problem_clear (FlowsigProblem *kept)
{
  flowsig_problem_keep (kept, FLOWSIG_NO_PROBLEM);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (FlowsigProblem, flowsig_problem_clear)
