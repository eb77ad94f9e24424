/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The experiments of the survey that docs/performance.md follows. Each adds
 * its results at the trial's loss to `tables`. */
#pragma once

#include "trial.h"

void measure_chaining (GPtrArray *tables, const Trial *trial,
    FlowsigChaining chaining, const gchar *name);

/* Figures 1 and 2: how often a signature arrives, by repeats and by coding. */
void measure_delivery (GPtrArray *tables, const Trial *trial);
