/* Names a compiled template by its file, since its method's name differs in every process. */
#pragma once

/*
 * The label for a Ruby frame in a template of Action View or Tilt: "carts/show.html.erb", or
 * "block in carts/show.html.erb". The caller frees it. NULL for any other frame.
 */
char *template_name__of(const char *label, const char *path);
