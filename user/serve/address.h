/* Where the server listens, and where its clients are. */
#pragma once

#include <arpa/inet.h>

#include "util/error.h"

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* 127.0.0.1:9436, [::1]:9436, localhost:9436, 9436 for loopback, or :9436 for everywhere. */
int address__parse(union socket_address *address, const char *text, struct error *error);

/* Turns ::ffff:127.0.0.1 into 127.0.0.1. */
void address__unmap(union socket_address *address);

bool address__is_loopback(const union socket_address *address);

/* The caller frees it. */
char *address__text(const union socket_address *address);

/* Returns a socket that does not block, and fills in the port if it was 0; or a negative errno. */
int address__listen(union socket_address *address, struct error *error);
