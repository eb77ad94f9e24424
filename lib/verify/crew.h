/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Threads that do jobs for one owner, who lends a hand while it waits. */
#pragma once

#include <glib.h>

/* The start of a larger struct, zeroed. */
typedef struct
{
  gboolean is_done;
} FlowsigJob;

typedef struct _FlowsigCrew FlowsigCrew;

/* Its threads start once two jobs are waiting. With one processor, or if none
 * can start, the owner does every job. */
FlowsigCrew *flowsig_crew_new (void (*work) (FlowsigJob *job));
/* Waits for the jobs that have begun, and leaves the others undone. */
void flowsig_crew_free (FlowsigCrew *crew);

/* Borrows the job until it is finished. */
void flowsig_crew_add (FlowsigCrew *crew, FlowsigJob *job);
void flowsig_crew_finish (FlowsigCrew *crew, const FlowsigJob *job);
