# frozen_string_literal: true

# The reactor would spin for ever: on Linux, nio4r's Ruby selector never empties its wake-up pipe.
queue_requests false
