/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How long a receiver that joins late waits for the sender's certificates. */
#include "../../tools/measure.h"
#include "link.h"
#include "pki.h"

#define JOINS 500

static void
measure (TestLink *link, FlowsigKeyring *keyring)
{
  gdouble waits[JOINS];

  for (guint i = 0; i < JOINS; i++) {
    g_clear_object (&link->verifier);
    test_link_run (link, (guint) g_rand_int_range (link->random, 1, 334));
    link->verifier = flowsig_verifier_new (keyring, NULL);
    waits[i] = (gdouble) test_link_run_until_passed (link) / G_TIME_SPAN_SECOND;
    g_assert_cmpfloat (waits[i], >=, 0);
  }
  sort_doubles (waits, JOINS);
  g_print (" %.2f s, %.2f s |", waits[JOINS / 2], waits[JOINS * 99 / 100 - 1]);
}

int
main (void)
{
  const TestFleet *fleet = test_fleet ();
  const TestCert *const *chain = TEST_CERTS (fleet->gate, fleet->site);
  g_autoptr (GBytes) der = test_certs_to_der (chain);
  g_autoptr (FlowsigKey) key = test_certified_key_new (chain);
  g_autoptr (FlowsigKeyring) keyring =
      test_issuer_keyring_new (fleet->root, NULL);

  g_print (
      "Median and 99th percentile of %d joins, for a chain of %" G_GSIZE_FORMAT
      " bytes\n"
      "| Stream | No loss | 10%% loss | 20%% loss |\n",
      JOINS, g_bytes_get_size (der));
  for (guint i = 0; i < TEST_N_TRAFFICS; i++) {
    g_autoptr (TestLink) link = test_link_new (test_traffics[i], key, NULL);

    g_print ("| %s |", link->traffic.name);
    test_link_run (link, 1000);
    for (guint percent = 0; percent <= 20; percent += 10) {
      link->loss = percent / 100.0;
      measure (link, keyring);
    }
    g_print ("\n");
  }
  return 0;
}
