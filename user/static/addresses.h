/* libevent refers to these. Addresses and ports are numbers here, and no name is looked up. */
#pragma once

#include <netdb.h>

#include "static/wrap.h"

REPLACES(getaddrinfo, parse_address);
REPLACES(freeaddrinfo, free_address);
REPLACES(getservbyname, find_no_service);
REPLACES(getprotobynumber, find_no_protocol);
