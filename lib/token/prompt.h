/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* pkcs11-provider asks through OpenSSL's default UI, which is the terminal,
 * when it gets no PIN from its caller and whenever it needs one to sign. */
#pragma once

#include <glib.h>
#include <openssl/ui.h>

typedef gint (*FlowsigPromptFunc) (UI *ui, UI_STRING *prompt);

/* Between these, `answer` takes the default UI's place for this thread; other
 * threads prompt as before. One thread at a time may be between them. */
void flowsig_prompts_divert (FlowsigPromptFunc answer);
void flowsig_prompts_restore (void);
