# frozen_string_literal: true

require "time"
require_relative "../support/cli_case"
require_relative "../support/push/recordings"

# What is pushed of recordings, and what is done about each answer. The receiver is a stand-in.
class PushBytesTest < Minitest::Test
  include CliCase

  CPU = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
  MINUTE_NS = 60 * (10**9)
  PROTOBUF = { "Content-Type" => "application/x-protobuf" }.freeze

  def test_each_stack_arrives_with_the_count_that_the_report_gives
    { "rails" => { "cpu" => "cpu:nanoseconds" }, "ruby-3.4" => { "exits" => "exits:count" },
      "allocations" => { "allocations" => "alloc_objects:count",
                         "allocated-bytes" => "alloc_space:bytes" } }.each do |name, sources|
      receiver, = push(recording(name))
      sources.to_a.product(Push::PROTOCOLS.keys) do |(source, type), to|
        profiles = receiver.profiles(to).select { _1.type.split(":")[1, 2].join(":") == type }

        assert_equal reported(name, source), folded(profiles), "#{source} to #{to}"
      end
    end
  end

  def test_wall_clock_time_arrives_in_nanoseconds_and_pprof_reads_it
    receiver, = push(recording("waits"))
    wall = receiver.taken(:pyroscope).find { _1.content.profiles.first.type.start_with?("wall:") }
    write("pushed.pb.gz", wall.content.pprof)
    rbloupe("report #{recording("waits")} --source wall -o reported.pb.gz")
    pushed, reported = %w[pushed reported].map do |name|
      IO.popen(["#{Rigs.folder("pprof")}/pprof", "-top", "-unit=ms", path("#{name}.pb.gz")],
               err: %i[child out], &:read)[/of ([\d.]+)ms total/, 1].to_f
    end

    assert_operator reported, :>, 1000
    assert_in_delta reported, pushed, 0.1
    assert_equal folded(wall.content.profiles),
                 folded(receiver.profiles(:otlp).select { _1.type.start_with?("wall:") })
  end

  def test_exits_that_are_only_lower_bounds_have_a_type_of_their_own
    write_events("a.jsonl", [{ event: "start", rate_hz: 99, exits: "auto" }, *EVENTS[1..-2],
                             { event: "exit_counting", process: 1, on: true },
                             { event: "exit_windows", process: 1, windows: 1, in_ns: 1000,
                               out_ns: 10**9 },
                             { event: "exits", thread: 1, stack: 1, count: 7 }, EVENTS.last])
    exits = push(path("a.jsonl")).first.profiles(:pyroscope).reject { _1.type == CPU }

    assert_equal([["exits:exits_at_least:count:exits:count", 7]],
                 exits.map { [_1.type, _1.samples.sum(&:value)] })
  end

  def test_labels_follow_each_protocols_conventions
    pod = { pod: "shop/web-5d9-x2", container_name: "rails", container_id: "ab" * 32 }
    attributes = "k8s.pod.name=the-agent, deployment.environment.name=prod%2Ceu,team=a,"
    receiver, = push(fleet([pod], endpoints: 1), "--label", "team=b",
                     env: { "OTEL_RESOURCE_ATTRIBUTES" => attributes })
    otlp, pyroscope = Push::PROTOCOLS.keys.map { receiver.profiles(_1).first }

    assert_equal({ "service.name" => "shop/rails", "host.name" => "node", "team" => "b",
                   "k8s.container.name" => "rails", "container.id" => "ab" * 32,
                   "k8s.namespace.name" => "shop", "k8s.pod.name" => "web-5d9-x2",
                   "process.runtime.name" => "ruby", "process.runtime.version" => "3.4.8",
                   "deployment.environment.name" => "prod,eu" }, otlp.labels)
    assert_equal({ "service_name" => "shop/rails", "host" => "node", "container" => "rails",
                   "namespace" => "shop", "pod" => "web-5d9-x2", "ruby" => "3.4.8", "team" => "b",
                   "deployment_environment_name" => "prod,eu" }, pyroscope.labels)
    [otlp, pyroscope].each do |each|
      assert_equal [CPU, "E#1", 10**18, MINUTE_NS],
                   [each.type, each.samples[0].endpoint, each.unix_ns, each.duration_ns]
    end
  end

  def test_outside_containers_the_service_is_named_after_the_title
    services = { "puma: cluster worker 0: 12 [shop]" => "shop", "/usr/bin/rubocop" => "rubocop",
                 "/opt/bin/ruby3.3 bin/app.rb" => "app.rb",
                 "sidekiq 7.2.0 shop [0 of 5 busy]" => "sidekiq",
                 "ruby -e" => "unknown_service:ruby", "" => "unknown_service:ruby" }
    processes = services.keys.map.with_index { |title, at| { title: title, ruby: "3.4.#{at}" } }
    labels = push(fleet(processes, endpoints: 1)).first.profiles(:pyroscope).map(&:labels)

    assert_equal(services.values, labels.sort_by { _1["ruby"] }.map { _1["service_name"] })
  end

  def test_labels_that_are_left_out_merge_their_series
    pods = %w[a b].map { { pod: "shop/#{_1}", container_name: "rails", container_id: _1 * 64 } }
    receiver, = push(fleet(pods, endpoints: 3), %w[pod container endpoint].map { "--label=#{_1}=" })

    Push::PROTOCOLS.each_key do |to|
      assert_equal 1, receiver.profiles(to).flat_map(&:series).size
      assert_equal 12, receiver.cpu_samples(to)
    end
  end

  def test_series_stay_within_the_limit_while_pods_come_and_go_and_no_sample_is_lost
    parts = Array.new(6) do |deploy|
      fleet(Array.new(3) { { pod: "shop/web-#{deploy}-#{_1}", container_name: "rails" } },
            endpoints: 20, minute: deploy)
    end
    receiver, = push(parts, "--push-series", 40)

    Push::PROTOCOLS.each_key do |to|
      series = receiver.profiles(to).flat_map(&:series).uniq

      assert_includes 30..40, series.size
      assert_equal %w[E#20 (other)], %w[E#20 E#1 (other)] & series.map(&:last)
      assert_includes series.flat_map { _1[1].values }, "(other)"
      assert_equal 6 * 3 * (1..20).sum, receiver.cpu_samples(to)
    end
  end

  def test_a_large_profile_is_split_to_fit_and_again_when_it_is_too_large
    too_large = ->(request) { [413] if request.content.size > 200_000 }
    receiver, run = push(fleet([{}], endpoints: 1, stacks: 17_000), handler: too_large)

    Push::PROTOCOLS.each_key do |to|
      assert_includes 1..4, receiver.of(to).count { _1.status == 413 }
      assert_equal [17_000] * 2, [receiver.cpu_samples(to), run.samples(to, "delivered")]
    end
  end

  def test_a_retry_waits_as_long_as_it_is_told_and_sends_the_same_bytes
    waits = { otlp: -> { [429, { "Retry-After" => 2 }] },
              pyroscope: -> { [503, { "Retry-After" => (Time.now + 3).httpdate }] } }
    handler = ->(request) { waits.delete(request.protocol)&.call }
    receiver, run = push(path("a.jsonl"), handler: handler)

    Push::PROTOCOLS.each_key do |to|
      first, second, *others = receiver.of(to)

      assert_operator second.at - first.at, :>=, 1.9
      assert_equal [first.body, [], 97], [second.body, others, run.samples(to, "delivered")]
    end
  end

  def test_a_short_wait_is_kept_when_it_is_stopping
    answers = [[429, { "Retry-After" => 1 }]]
    Push::Receiver.run(handler: ->(_) { answers.shift }) do |receiver|
      Push::Recordings.push(path("a.jsonl"), "--otlp", receiver.url) { answers.empty? }

      assert_equal 97, receiver.cpu_samples(:otlp)
    end
  end

  def test_only_pyroscope_is_tried_again_after_a_500_and_both_after_a_hang_up
    answers = Hash.new { |all, to| all[to] = [:hang_up, [500]] }
    receiver, run = push(path("a.jsonl"), handler: ->(request) { answers[request.protocol].shift })

    assert_equal [[:hang_up, 500], [:hang_up, 500, 200]],
                 Push::PROTOCOLS.keys.map { receiver.of(_1).map(&:status) }
    assert_equal [97, 97], [run.samples(:otlp, "refused"), run.samples(:pyroscope, "delivered")]
    assert_includes run.log, "--otlp: 97 of 97 samples were not delivered"
  end

  def test_what_a_receiver_does_not_take_is_counted_and_its_reason_is_shown
    { [200, PROTOBUF, "\x0a\x08\x08\x01\x12\x04slow"] => ["partly_refused", "200: slow"],
      [200, PROTOBUF, "\x0a\x06\x12\x04hint"] => ["delivered", "200: hint"],
      [400, PROTOBUF, "\x08\x03\x12\x03bad"] => ["refused", "400: bad"],
      [404, {}, "no \e[2Jpage\nmore"] => ["refused", "404: no \\x1B[2Jpage\n"],
      [200, { "Content-Type" => "text/html" }, "<p>"] => ["refused", "200: a web page"],
      [307, { "Location" => "/as-is" }] => %W[refused 307\n],
      [200, PROTOBUF, "x" * (5 << 20)] => ["refused", "its answer is too long"],
      [413] => %W[too_large 413\n] }.each do |answer, (outcome, said)|
      Push::Receiver.run(handler: ->(_) { answer }) do |receiver|
        run = Push::Recordings.push(path("a.jsonl"), "--otlp", receiver.url)

        assert_equal [97, 1], [run.samples(:otlp, outcome), receiver.requests.size], said
        assert_includes run.log, said
      end
    end
  end

  private

  def recording(name) = File.join(Rigs::CHECKOUT, "tests/replay", name, "recording.rbl")

  def push(*words, env: {}, handler: nil)
    Push::Receiver.run(handler: handler) do |receiver|
      [receiver, Push::Recordings.push(words, receiver.options, env: env)]
    end
  end

  def reported(name, source)
    options = "--format collapsed --group-by none --source #{source}"
    text, = rbloupe("report #{recording(name)} #{options}")
    text.force_encoding("UTF-8").gsub(" - (unknown)", "").lines
        .to_h { _1.rpartition(" ").then { |s, _, n| [s, n.to_i] } }.tap { refute_empty _1 }
  end

  def folded(profiles)
    profiles.each_with_object(Hash.new(0)) do |profile, counts|
      unit = profile.type == CPU ? profile.period : 1
      profile.samples.each { counts[_1.stack.join(";")] += _1.value / unit if _1.value.positive? }
    end
  end

  # A minute's recording, in which each process has N samples on each stack in endpoint "E#N".
  def fleet(processes, endpoints:, stacks: 1, minute: 0)
    events = [{ event: "start", rate_hz: 19, host: "node",
                unix_ns: (10**18) + (minute * MINUTE_NS) },
              *EVENTS[3, 2], { event: "clock", elapsed_ns: MINUTE_NS }]
    (1..stacks).each do |id|
      events << EVENTS[5].merge(id: id, line: id) << { event: "stack", id: id, frame: id }
    end
    processes.each.with_index(1) do |process, id|
      events << EVENTS[1].merge(id: id, pid: id, **process.except(:title))
      events << { event: "title", process: id, title: process[:title].to_s }
      (1..endpoints).each { events.concat(endpoint_events(id, _1, stacks)) }
    end
    write_events("#{minute}.jsonl", events << EVENTS.last)
    path("#{minute}.jsonl")
  end

  def endpoint_events(process, number, stacks)
    thread = (process * 100) + number
    [{ event: "thread", id: thread, process: process, endpoint: "E##{number}" },
     *(1..stacks).map { { event: "samples", thread: thread, stack: _1, count: number } }]
  end
end
