/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The test clock of the thread that looks at key files once a second. It stands
 * still until a test moves it. */
#pragma once

#include <glib.h>

#define LOOKS_TO_RELOAD 3
#define LOOKS_OF_GRACE 10

/* Returns once it has looked so often. Some element must be running. */
void looks_pass (guint count);
/* From now on it looks without a pause. */
void looks_run_free (void);
