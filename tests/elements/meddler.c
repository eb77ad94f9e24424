/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "meddler.h"

static const MeddlerTexts *
find_texts (
    GstElement *element, const GParamSpec *spec, const MeddlerTexts *table)
{
  g_autofree gchar *full_name =
      g_strconcat (GST_OBJECT_NAME (element), ".", spec->name, NULL);

  for (; table->property; table++)
    if (g_str_equal (table->property, spec->name) ||
        g_str_equal (table->property, full_name))
      return table;
  g_error ("the table has no texts for %s", full_name);
}

/* With keep-proofs, what passes could not be compared with the originals. */
static gboolean
is_setting (const GParamSpec *spec)
{
  return spec->flags & G_PARAM_WRITABLE &&
      spec->owner_type != GST_TYPE_OBJECT &&
      !g_str_equal (spec->name, "keep-proofs");
}

/* The ends of the range, and small numbers, are where most changes. */
static gint64
choose_number (gint64 least, gint64 most, GRand *random)
{
  gint step = g_rand_int_range (random, -8, 33);

  if (step < 0)
    return step % 2 ? least : most;
  return MIN (least + step, most);
}

static void
choose_value (const GParamSpec *spec, GValue *value, GRand *random)
{
  if (G_IS_PARAM_SPEC_BOOLEAN (spec)) {
    g_value_set_boolean (value, g_rand_boolean (random));
  } else if (G_IS_PARAM_SPEC_ENUM (spec)) {
    const GEnumClass *class = G_PARAM_SPEC_ENUM (spec)->enum_class;

    g_value_set_enum (value,
        class->values[g_rand_int_range (random, 0, (gint) class->n_values)]
            .value);
  } else if (G_IS_PARAM_SPEC_FLAGS (spec)) {
    g_value_set_flags (value,
        g_rand_int (random) & G_PARAM_SPEC_FLAGS (spec)->flags_class->mask);
  } else if (G_IS_PARAM_SPEC_INT (spec)) {
    g_value_set_int (value,
        (gint) choose_number (G_PARAM_SPEC_INT (spec)->minimum,
            G_PARAM_SPEC_INT (spec)->maximum, random));
  } else if (G_IS_PARAM_SPEC_UINT (spec)) {
    g_value_set_uint (value,
        (guint) choose_number (G_PARAM_SPEC_UINT (spec)->minimum,
            G_PARAM_SPEC_UINT (spec)->maximum, random));
  } else {
    g_error ("no way to choose a value for %s", spec->name);
  }
}

/* Without `random`, to the value that works. */
static void
set (GstElement *element, GParamSpec *spec, const MeddlerTexts *table,
    GRand *random)
{
  g_auto (GValue) value = G_VALUE_INIT;

  g_value_init (&value, spec->value_type);
  if (G_IS_PARAM_SPEC_STRING (spec))
    g_value_set_string (&value,
        find_texts (element, spec, table)
            ->texts[random
                    ? g_rand_int_range (random, 0, G_N_ELEMENTS (table->texts))
                    : 0]);
  else if (random)
    choose_value (spec, &value, random);
  else
    g_param_value_set_default (spec, &value);
  g_object_set_property (G_OBJECT (element), spec->name, &value);
}

void
meddler_touch_property (
    GstElement *element, const MeddlerTexts *table, GRand *random)
{
  guint count;
  g_autofree GParamSpec **specs =
      g_object_class_list_properties (G_OBJECT_GET_CLASS (element), &count);
  GParamSpec *spec = specs[g_rand_int_range (random, 0, (gint) count)];
  g_auto (GValue) value = G_VALUE_INIT;

  /* Mostly back to what works, or hardly a packet would get through. */
  if (is_setting (spec))
    set (element, spec, table,
        G_IS_PARAM_SPEC_ENUM (spec) || g_rand_int_range (random, 0, 4) == 0
            ? random
            : NULL);
  if (spec->flags & G_PARAM_READABLE)
    g_object_get_property (G_OBJECT (element), spec->name, &value);
}

void
meddler_restore (GstElement *element, const MeddlerTexts *table)
{
  guint count;
  g_autofree GParamSpec **specs =
      g_object_class_list_properties (G_OBJECT_GET_CLASS (element), &count);

  for (guint i = 0; i < count; i++)
    if (is_setting (specs[i]))
      set (element, specs[i], table, NULL);
}

void
meddler_emit_actions (GstElement *element, GstBuffer *buffer)
{
  guint count;
  g_autofree guint *ids = g_signal_list_ids (G_OBJECT_TYPE (element), &count);

  for (guint i = 0; i < count; i++) {
    GSignalQuery signal;
    gboolean result;

    g_signal_query (ids[i], &signal);
    if (!(signal.signal_flags & G_SIGNAL_ACTION))
      continue;
    if (signal.n_params == 0 && signal.return_type == G_TYPE_NONE)
      g_signal_emit (element, ids[i], 0);
    else if (signal.n_params == 1 && signal.return_type == G_TYPE_BOOLEAN &&
        (signal.param_types[0] & ~G_SIGNAL_TYPE_STATIC_SCOPE) ==
            GST_TYPE_BUFFER)
      g_signal_emit (element, ids[i], 0, buffer, &result);
    else
      g_error ("no way to emit %s", signal.signal_name);
  }
}
