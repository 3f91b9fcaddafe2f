/* Users and groups come from the host's getent, which knows LDAP and the like, or from /etc. */
#pragma once

#include <grp.h>
#include <pwd.h>

#include "static/wrap.h"

REPLACES(getpwuid, find_user);
REPLACES(getpwnam, find_user_by_name);
REPLACES(initgroups, join_groups);
