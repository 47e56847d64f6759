# The Synapse text leaves these points open, and no other implementation is public: the decisions
# are specloom's own.

- id: submit-body
  conflict: The text names `POST /v1/tasks/submit` but gives no body.
  decision: >-
    The body is `{type, input, transport?, stream?}`. `type` is a harness's config id, which takes a
    string as `input`, or a registered function, which takes any JSON. `Idempotency-Key` is honoured.
  lands_in: runtime/src/synapse
  tests: [submit_runs_a_function_on_its_input, repeated_idempotency_key_gives_the_first_task, bad_input_names_the_field_and_creates_no_task]

- id: submit-answer
  conflict: The text gives no answer to a submission.
  decision: >-
    It is a `TaskStatusResponse`: 200 with the finished task in sync, else 202. The header
    `Synapse-Transport` names the mode in force.
  lands_in: runtime/src/synapse
  tests: [submit_answers_with_the_mode_in_force]

- id: default-mode-needs-an-endpoint
  conflict: The default mode is callback, which needs an endpoint, and the endpoint has no default.
  decision: >-
    With no `transport`, or with no endpoint and an explicit fallback that needs none, the fallback
    is in force. Otherwise a missing, malformed or forbidden endpoint is 4003, before anything runs.
  lands_in: runtime/src/synapse
  tests: [submit_answers_with_the_mode_in_force, unusable_endpoint_is_4003_and_nothing_runs]

- id: hybrid-is-callback-with-polling
  conflict: Hybrid is both a mode of its own and "callback with fallback polling".
  decision: They are the same. Plain callback is callback with no explicit fallback to polling.
  lands_in: runtime/src/synapse
  tests: [submit_answers_with_the_mode_in_force, hybrid_streams_chunks_by_callback]

- id: cancel-route
  conflict: The status `cancelled` exists but no route leads there, and `pending` leads only to `running`.
  decision: "`POST /v1/tasks/{id}/cancel` cancels. A pending task may be cancelled or fail."
  lands_in: runtime/src/synapse
  tests: [cancel_ends_a_running_task, cancel_ends_a_pending_task, statuses_move_only_forward]

- id: chunks-route
  conflict: Pollers "fetch chunks", but no route is given.
  decision: >-
    `GET /v1/tasks/{id}/chunks?since=SEQUENCE` gives `{success, chunks, has_more, complete?}`. Chunks
    are recorded in every mode; `stream` asks only for live delivery.
  lands_in: runtime/src/synapse
  tests: [chunks_are_recorded_without_streaming, dropped_stream_can_be_fetched_to_its_end]

- id: timestamps
  conflict: "`Timestamp` is not defined."
  decision: It is an RFC 3339 string in UTC.
  lands_in: runtime/src/synapse
  tests: [status_reports_progress_message_and_eta]

- id: zero-values
  conflict: Go's zero values differ from the stated defaults, and `preferred` is required yet has a default.
  decision: >-
    An absent `preferred` is callback and an absent `progress_updates` is true. An interval that is
    absent or 0 is the default; a negative one is refused.
  lands_in: runtime/src/synapse
  tests: [absent_and_zero_preferences_are_the_defaults, progress_events_obey_the_preferences, bad_input_names_the_field_and_creates_no_task]

- id: event-data
  conflict: An event's `data` is untyped.
  decision: >-
    `status_update` has `{status, reason?}`, `progress` has `{progress, message?}`, `log` has `{text}`,
    `error` is a `SynapseError` and `complete` has `{result}`. Unfamiliar types are kept whole.
  lands_in: runtime/src/synapse
  tests: [events_tell_the_story_of_a_task, unfamiliar_event_is_kept_whole]

- id: caught-up
  conflict: "`has_more: false` is said to mean that there are no new events, even on a running task."
  decision: >-
    It means caught up. `next_cursor` is always given, and `complete` is the last event of a
    completed task's own; only a 4001 about its callback can follow.
  lands_in: runtime/src/synapse
  tests: [cursor_resumes_after_catching_up]

- id: etag
  conflict: The text does not say how a client sends `etag` back.
  decision: It is also the `ETag` header, and `If-None-Match` gives 304.
  lands_in: runtime/src/synapse
  tests: [unchanged_task_is_304]

- id: stream-framing
  conflict: The text does not say how a live stream is framed.
  decision: >-
    As server-sent events named `chunk` and `complete`, or `error` with a `SynapseError` if the task
    does not complete. A chunk's `id` is its sequence. `stream` with callback or polling is 4004.
  lands_in: runtime/src/synapse
  tests: [sync_stream_frames_every_chunk_type, failed_stream_ends_in_an_error_event, streaming_needs_sync_or_hybrid]

- id: checksum
  conflict: The text does not say what the checksum covers, nor how a sender knows that a chunk is the last.
  decision: >-
    It is the lower-case hex SHA-256 of the chunks' decoded bytes, joined in order. Our server sends
    each chunk at once and ends every completed stream with an empty final chunk, so an empty stream
    is that one chunk. Our client also accepts a final chunk that has data.
  lands_in: runtime/src/synapse
  tests: [sync_stream_frames_every_chunk_type, empty_stream_is_one_final_chunk, checksum_covers_the_decoded_bytes]

- id: callback-body
  conflict: The text does not say what a callback holds.
  decision: >-
    The header `Synapse-Event` is `result` (a `TaskStatusResponse`), `event`, `chunk` or `complete`,
    and `Synapse-Task` is the task's id. Callbacks are signed as Standard Webhooks and arrive at least
    once, in order per task, `result` last; `webhook-id` is the same on every retry. Events
    are sent only with `progress_updates`, and `result` stands for those of the task's end.
  lands_in: runtime/src/synapse
  tests: [callbacks_arrive_signed_and_in_order, retries_keep_their_webhook_id]

- id: callback-secret
  conflict: The text does not say how a receiver knows who sent a callback.
  decision: >-
    Each principal has a signing secret, configured or made by the server, and reads it at
    `GET /v1/callbacks/secret`.
  lands_in: runtime/src/synapse
  tests: [each_principal_has_its_own_lasting_secret]

- id: who-reports-which-code
  conflict: The text lists five codes but not who reports them, and has none for other errors.
  decision: >-
    4001 is an `error` event, after the task's own events, once retries are spent; the task keeps its
    status and can be polled. 4003 and 4004 come with HTTP 400. The client raises 4002 and 4005. Other
    errors use their HTTP status as `code`.
  lands_in: runtime/src/synapse
  tests: [spent_retries_record_4001_and_leave_the_result, client_raises_4002_at_its_deadline, client_raises_4005_on_a_gap_it_cannot_refill, other_errors_use_their_http_status]

- id: harness-result
  conflict: The text does not say what an agent's result looks like.
  decision: >-
    `result` is `{text, response_id}`. A turn that ends `incomplete` is `failed`, with the reason in
    `message`.
  lands_in: runtime/src/synapse
  tests: [harness_result_has_text_and_response_id, incomplete_turn_is_a_failed_task]

- id: uhp-callbacks
  conflict: UHP has background responses, but no way to be told that one has ended.
  decision: >-
    A stored response whose `metadata.callback_endpoint` is a URL gets one `result` callback, about
    the task whose id is the response's. Every response can be read as a task, and a harness's task
    as a response.
  lands_in: runtime/src/synapse
  tests: [uhp_background_response_calls_back, unusable_uhp_endpoint_is_invalid_input, harness_result_has_text_and_response_id]
