/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/secret.h"

#include <openssl/crypto.h>
#include <string.h>

/* More than any work with a private key uses; a test checks that. */
#define WIPED_STACK_SIZE (64 * 1024)

typedef struct
{
  gsize size;
  guint8 data[];
} Secret;

static void
secret_free (gpointer data)
{
  Secret *secret = data;

  flowsig_secret_free (secret, sizeof *secret + secret->size);
}

GBytes *
flowsig_secret_new (gsize size, guint8 **data)
{
  Secret *secret = g_malloc0 (sizeof (Secret) + size + 1);

  secret->size = size;
  *data = secret->data;
  return g_bytes_new_with_free_func (secret->data, size, secret_free, secret);
}

GBytes *
flowsig_secret_copy (gconstpointer data, gsize size)
{
  guint8 *copy;
  GBytes *secret = flowsig_secret_new (size, &copy);

  if (size > 0)
    memcpy (copy, data, size);
  return secret;
}

void
flowsig_secret_free (gpointer data, gsize size)
{
  if (data)
    OPENSSL_cleanse (data, size);
  g_free (data);
}

__attribute__ ((noinline)) void
flowsig_wipe_stack (void)
{
  guint8 stack[WIPED_STACK_SIZE];

  explicit_bzero (stack, sizeof stack);
}
