/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "report.h"

#include "../command.h"
#include "../measure.h"

#include <gmp.h>
#include <openssl/crypto.h>
#include <sys/utsname.h>

static const gchar *
system_name (void)
{
  struct utsname names;

  return uname (&names) == 0 ? label ("%s %s", names.sysname, names.machine)
                             : "unknown";
}

GArray *
describe_machine (void)
{
  const Fact facts[] = {
    { "flowsig", FLOWSIG_VERSION },
    { "processor", processor_name () },
    { "system", system_name () },
    { "compiler", FLOWSIG_COMPILER },
    { "openssl", OpenSSL_version (OPENSSL_VERSION_STRING) },
    { "gmp", gmp_version },
    { "glib",
        label ("%u.%u.%u", glib_major_version, glib_minor_version,
            glib_micro_version) },
  };

  return g_array_append_vals (
      g_array_new (FALSE, FALSE, sizeof (Fact)), facts, G_N_ELEMENTS (facts));
}

void
add_fact (GArray *facts, const gchar *name, const gchar *value)
{
  const Fact fact = { name, value };

  g_array_append_val (facts, fact);
}

void
print_facts (const GArray *facts)
{
  for (guint i = 0; i < facts->len; i++)
    print_line ("%-11s%s", g_array_index (facts, Fact, i).name,
        g_array_index (facts, Fact, i).value);
}

gboolean
require_json (void)
{
  if (!HAVE_JSON_GLIB)
    complain ("this flowsig was built without json-glib; leave out --json, or "
              "install json-glib and build with -Djson-glib=enabled");
  return HAVE_JSON_GLIB;
}
