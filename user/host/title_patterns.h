/* What the titles that programs set may look like. Only one thread may use it. */
#pragma once

#include "util/buffer.h"

/* If it is the title of a well-known server, adds the parts that are safe to `kept`. */
bool title_patterns__keep_server(const char *title, struct buffer *kept);

/* "worker", "worker[3]", "(old)" or a small number. */
bool title_patterns__is_role(const char *word);

/* "mailers", "[Shop::MailJob]" or a number such as a pid, but no mix of letters and digits. */
bool title_patterns__is_plain(const char *word);
