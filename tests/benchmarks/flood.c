/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What 100,000 forgeries a second cost the library's verifier and its stream.
 * Time is simulated, and CPU time is measured. */
#include "../../tools/measure.h"
#include "forge.h"
#include "siege.h"

#define VIDEO test_traffics[0]
#define SECONDS 10
#define ROUNDS (10 * SECONDS)
#define JOINS 40
#define DELIVERY_TARGET 99.9
#define COST_TARGET 0.1

static FlowsigKey *key;

/* Under a new key, which has no table of multiples. */
static gdouble
time_check (void)
{
  g_autoptr (FlowsigKey) fresh = test_key_new (NULL);
  const FlowsigSlice message = { "statement", 9 };
  g_autofree guint8 *signature = forge_genuine (fresh, message);
  const guint count = 40;
  gdouble start = thread_seconds ();

  for (guint i = 0; i < count; i++)
    g_assert_true (flowsig_key_verify (fresh, message, signature));
  return 1e6 * (thread_seconds () - start) / count;
}

static Siege *
establish (TestTraffic traffic)
{
  Siege *siege = siege_new (traffic, key);

  /* The chain of nonces changes soon. */
  siege_skip_to (siege, 900);
  siege_run (siege, 200);
  return siege;
}

/* The cost includes making the forgeries, and the genuine stream's own. */
static gboolean
measure_forgery (SiegeForgery forgery)
{
  g_autoptr (Siege) siege = establish (VIDEO);
  gdouble arrived = 0, passed = 0, forged = 0, spent = 0, check = 0;

  siege->forgery = forgery;
  for (guint round = 0; round < ROUNDS; round++) {
    gdouble start = thread_seconds ();

    /* Three whole blocks are lost each second. */
    siege->loss = round % 10 == 9 ? 1 : 0.2;
    siege_run (siege, 100);
    spent += 1e6 * (thread_seconds () - start);
    arrived += siege->arrived;
    passed += siege->passed;
    forged += siege->forged;
    check += time_check () / ROUNDS;
  }

  gdouble delivered = 100 * passed / arrived, cost = spent / forged;
  gboolean met = delivered >= DELIVERY_TARGET && cost / check <= COST_TARGET;
  g_print ("| %s | %.2f%% | %.2f | %.1f | %.3f | %s |\n",
      siege_forgery_names[forgery], delivered, cost, check, cost / check,
      met ? "met" : "MISSED");
  return met;
}

static void
measure_joining (TestTraffic traffic, SiegeForgery forgery, gboolean timed)
{
  g_autoptr (Siege) siege = establish (traffic);
  gdouble waits[JOINS];

  siege->forgery = forgery;
  siege->times_bursts = timed;
  for (guint i = 0; i < JOINS; i++) {
    waits[i] = (gdouble) siege_join (siege) / G_TIME_SPAN_SECOND;
    g_assert_cmpfloat (waits[i], >=, 0);
  }
  sort_doubles (waits, JOINS);
  g_print (" %.2f s, %.2f s |", waits[JOINS / 2], waits[JOINS * 95 / 100 - 1]);
}

static void
measure_outrunning (const gchar *name, gint64 lag, gint64 spacing)
{
  g_print ("| %s |", name);
  for (guint percent = 0; percent <= 5; percent += 5) {
    g_autoptr (Siege) siege = establish (VIDEO);

    siege->forgery = SIEGE_COPIED_NONCE;
    siege->forger_lag = lag;
    siege->spacing = spacing;
    siege->loss = percent / 100.0;
    siege_run (siege, SECONDS * 1000);
    g_print (" %.1f%% |", 100.0 * siege->passed / siege->arrived);
  }
  g_print ("\n");
}

int
main (void)
{
  g_autoptr (FlowsigKey) owned = key = test_key_new (NULL);
  gboolean met = TRUE;

  g_print ("An established stream, for %d s. Targets: %g%%, and %g of a check\n"
           "| Forgery | Delivered | us a forgery | us a check | Ratio | |\n",
      SECONDS, DELIVERY_TARGET, COST_TARGET);
  for (gint forgery = 0; forgery < SIEGE_NO_FORGER; forgery++)
    met &= measure_forgery (forgery);

  g_print ("\nLocking on: median and 95th percentile of %d joins\n"
           "| Stream | new-run | mixed | new-run, timed |\n",
      JOINS);
  for (guint i = 0; i < 2; i++) {
    g_print ("| %s |", test_traffics[i].name);
    measure_joining (test_traffics[i], SIEGE_NEW_RUN, FALSE);
    measure_joining (test_traffics[i], SIEGE_MIXED, FALSE);
    measure_joining (test_traffics[i], SIEGE_NEW_RUN, TRUE);
    g_print ("\n");
  }

  g_print ("\nDelivered, when the forger copies each nonce\n"
           "| Forger | No loss | 5%% loss |\n");
  measure_outrunning (
      "1 ms behind a block's first packet; packets 10 us apart", 1000, 10);
  measure_outrunning ("0.1 ms behind it; packets 1 ms apart", 100, 1000);
  measure_outrunning ("0.1 ms ahead of it", -100, 10);
  return met ? EXIT_SUCCESS : EXIT_FAILURE;
}
