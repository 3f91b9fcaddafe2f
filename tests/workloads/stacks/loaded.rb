# frozen_string_literal: true

Probe.here
