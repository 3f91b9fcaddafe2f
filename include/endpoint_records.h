/* The frames that show which request or job a stack is part of, and what is sent about those. */
#pragma once

#include <linux/types.h>

#include "kinds.h"

/* Where the name is, given such a frame. */
enum endpoint_source {
	SOURCE_TASK,	 /* the second of its four locals, once the last is set */
	SOURCE_APP,	 /* the class of self */
	SOURCE_SERVER,	 /* the frame that it calls, if that is a `call` or a block */
	SOURCE_ARGUMENT, /* the class of its first argument */
	SOURCE_SELF,
	SOURCE_ACTION, /* the class of self, and its last local: the name of a method */
	SOURCE_ROUTE,  /* the block that a C method runs for it, with the same self */
};

/*
 * Of two on one stack, the one of higher rank names it, and else the outer one. So a task that runs
 * jobs or a server gives way to those, and a job that is run inside a request does not.
 */
enum endpoint_rank {
	RANK_TASK = 1,
	RANK_RACK,
	RANK_QUEUE,
	RANK_FRAMEWORK,
};

/* X(the method's owner, its name, source, rank, kind). There is room for 15. */
/* clang-format off */
#define LANDMARKS(X)										\
	X("AbstractController::Base", "process", ACTION, FRAMEWORK, REQUEST)			\
	X("Sinatra::Base", "route_eval", ROUTE, FRAMEWORK, REQUEST)				\
	X("Grape::Endpoint", "execute", ROUTE, FRAMEWORK, REQUEST)				\
	X("ActiveJob::Execution", "perform_now", SELF, FRAMEWORK, JOB)				\
	X("Sidekiq::Processor", "execute_job", ARGUMENT, QUEUE, JOB)				\
	X("Rake::Application", "invoke_task", TASK, TASK, JOB)					\
	X("Rails::Engine", "call", APP, RACK, REQUEST)						\
	X("Puma::Configuration::ConfigMiddleware", "call", SERVER, RACK, REQUEST)		\
	X("Unicorn::HttpServer", "process_client", SERVER, RACK, REQUEST)			\
	X("Rackup::Handler::WEBrick", "service", SERVER, RACK, REQUEST)				\
	X("PhusionPassenger::Rack::ThreadHandlerExtension", "process_request", SERVER, RACK, REQUEST)
/* clang-format on */

/* The rows of that table are numbered from 1. */
#define LANDMARK_ROWS 16

struct endpoint_settings {
	__u64 methods[LANDMARK_ROWS]; /* by row: see method_key */
	__u8 sources[LANDMARK_ROWS], ranks[LANDMARK_ROWS];
	__u64 call, default_render; /* the ids of these two strings */
};

/* RECORD_ENDPOINT. It holds names of code, and nothing of a request. */
struct endpoint_record {
	__u32 type;
	__u32 process;
	__u64 id;
	__u64 class; /* strings, or 0 */
	__u64 name;
	__u64 path; /* of a block, as is the line */
	__s32 line;
	__u16 row;
	__u16 is_class; /* self is that class, and no instance of it */
};

/* RECORD_REQUEST: the endpoint of a request that was counted before it had reached one. */
struct request_record {
	__u32 type;
	__u32 process;
	__u64 endpoint;
	__u64 request;
};

_Static_assert(sizeof(struct endpoint_settings) == 10 * LANDMARK_ROWS + 16, "no hidden padding");
_Static_assert(sizeof(struct endpoint_record) == 48, "no hidden padding");
