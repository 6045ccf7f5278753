name: ros2
description: Callbacks, timers and messages of ROS 2, from ros2_tracing. See docs/ros2.md.
requires: [ros2:callback_start, ros2:callback_end]

define:
  # Fields that depend on the release.
  stamp: [timestamp, 0] # rmw_publish has one from Jazzy on.
  writer: [rmw_publisher_handle, 0]
  owner: [subscription, subscription_handle, 0]
  intra: [is_intra_process, 0]
  call: [callback, 0]
  publisher: [publisher_handle, 0]
  reader: [rmw_subscription_handle, 0]

  # A callback's events come in no fixed order, so it is named when it first runs.
  kind: '@{ros2/{$pid}/callbacks/{call}/kind}'
  object: '@{ros2/{$pid}/callbacks/{call}/object}'
  handle: 'first(@{ros2/{$pid}/handles/{object}/handle}, object)'
  known_name: '@{ros2/{$pid}/callbacks/{call}/name}'
  known_node: '@{ros2/{$pid}/callbacks/{call}/node}'
  known_topic: '@{ros2/{$pid}/callbacks/{call}/topic}'
  known_period: '@{ros2/{$pid}/callbacks/{call}/period}'
  known_symbol: '@{ros2/{$pid}/callbacks/{call}/symbol}'

  published_topic: '@{ros2/{$pid}/handles/{publisher}/topic}'
  publishing_node: '@{ros2/{$pid}/nodes/{@{ros2/{$pid}/handles/{publisher}/node}}}'
  reader_handle: '@{ros2/{$pid}/rmw/{reader}/handle}'
  taken_topic: '@{ros2/{$pid}/rmw/{reader}/topic}'
  stamped_by: '@{ros2/{$pid}/stamped_by}'

events:
  # Start-up: what the addresses stand for.
  ros2:rcl_node_init:
    - keep ros2/{$pid}/seen_starting = 1
    - keep ros2/{$pid}/nodes/{node_handle} = text(namespace, "/", node_name)
    - keep ros2/{$pid}/nodes/{node_handle} = text("/", node_name) if namespace == "/"
  ros2:rcl_publisher_init:
    - keep ros2/{$pid}/handles/{publisher_handle}/node = node_handle
    - keep ros2/{$pid}/handles/{publisher_handle}/topic = topic_name
    - keep ros2/{$pid}/rmw/{rmw_publisher_handle}/topic = topic_name
  ros2:rcl_subscription_init:
    - keep clear ros2/{$pid}/handles/{subscription_handle}
    - keep ros2/{$pid}/handles/{subscription_handle}/node = node_handle
    - keep ros2/{$pid}/handles/{subscription_handle}/topic = topic_name
    - keep ros2/{$pid}/rmw/{rmw_subscription_handle}/topic = topic_name
    - keep ros2/{$pid}/rmw/{rmw_subscription_handle}/handle = subscription_handle
  ros2:rclcpp_subscription_init:
    - keep ros2/{$pid}/handles/{subscription}/handle = subscription_handle
    - keep ros2/{$pid}/handles/{subscription_handle}/has_callback = 1
  ros2:rcl_service_init:
    - keep clear ros2/{$pid}/handles/{service_handle}
    - keep ros2/{$pid}/handles/{service_handle}/node = node_handle
    - keep ros2/{$pid}/handles/{service_handle}/topic = service_name
    - keep ros2/{$pid}/rmw/{rmw_service_handle}/topic = service_name
  ros2:rcl_client_init:
    - keep ros2/{$pid}/rmw/{rmw_client_handle}/topic = service_name
    - keep ros2/{$pid}/rmw/{rmw_client_handle}/node = node_handle
  ros2:rcl_timer_init:
    - keep clear ros2/{$pid}/handles/{timer_handle}
    - keep ros2/{$pid}/handles/{timer_handle}/period = period
  ros2:rclcpp_timer_link_node: keep ros2/{$pid}/handles/{timer_handle}/node = node_handle

  ros2:rclcpp_callback_register: keep ros2/{$pid}/callbacks/{callback}/symbol = symbol
  ros2:rclcpp_*_callback_added: keep ros2/{$pid}/callbacks/{callback}/name = unset
  ros2:rclcpp_timer_callback_added:
    - keep ros2/{$pid}/callbacks/{callback}/kind = "timer"
    - keep ros2/{$pid}/callbacks/{callback}/object = timer_handle
  ros2:rclcpp_subscription_callback_added:
    - keep ros2/{$pid}/callbacks/{callback}/kind = "subscription"
    - keep ros2/{$pid}/callbacks/{callback}/object = owner
  ros2:rclcpp_service_callback_added:
    - keep ros2/{$pid}/callbacks/{callback}/kind = "service"
    - keep ros2/{$pid}/callbacks/{callback}/object = service_handle

  # Publication. A message is known on the wire by the time that the middleware stamps it with. Where the
  # sender's events lack that, it is the latest of its topic that was published by then. The logger
  # publishes through a copy of its handle, which has no topic.
  ros2:rclcpp_publish: send publishing/{$host}/{$tid}
  ros2:rcl_publish:
    - pass latest publishing/{$host}/{$tid} or new to writing/{$host}/{$tid}
      named published_topic label publishing_node if stamped_by
    - pass latest publishing/{$host}/{$tid} or new to unstamped at $time
      named published_topic label publishing_node
      if !stamped_by && (published_topic || !@{ros2/{$pid}/seen_starting})
  ros2:rmw_publish:
    - keep ros2/{$pid}/stamped_by = "rmw" if stamp
    - pass latest writing/{$host}/{$tid} or new to wire/{stamp} named @{ros2/{$pid}/rmw/{writer}/topic} if stamp
  dds:write:
    - keep ros2/{$pid}/stamped_by = "dds" if stamp && !stamped_by
    - pass latest writing/{$host}/{$tid} to wire/{stamp} if stamped_by == "dds"

  # A subscription that rclcpp did not make, as in Python, has no callback events. Its messages end here.
  ros2:rmw_take:
    - pass all wire/{source_timestamp} or all unstamped at source_timestamp to taken/{$host}/{$tid}/0
      named taken_topic if taken
    - receive latest taken/{$host}/{$tid}/0
      label @{ros2/{$pid}/nodes/{@{ros2/{$pid}/handles/{reader_handle}/node}}}
      if taken && reader_handle && !@{ros2/{$pid}/handles/{reader_handle}/has_callback}

  # Within a process, through each subscription's ring buffer.
  ros2:rclcpp_intra_publish: send sharing/{$host}/{$tid} named published_topic label publishing_node
  ros2:rclcpp_ring_buffer_enqueue: pass all sharing/{$host}/{$tid} to ring/{$host}/{$pid}/{buffer}/{index}
  ros2:rclcpp_ring_buffer_dequeue: pass latest ring/{$host}/{$pid}/{buffer}/{index} to taken/{$host}/{$tid}/1

  # A request to a service.
  ros2:rmw_send_request:
    - send request/{@{ros2/{$pid}/rmw/{rmw_client_handle}/topic}}/{sequence_number}
      named @{ros2/{$pid}/rmw/{rmw_client_handle}/topic}
      label @{ros2/{$pid}/nodes/{@{ros2/{$pid}/rmw/{rmw_client_handle}/node}}}
  ros2:rmw_take_request:
    - pass request/{@{ros2/{$pid}/rmw/{rmw_service_handle}/topic}}/{sequence_number}
      to requested/{$host}/{$tid} if taken

  ros2:callback_start:
    - push ros2/{$pid}/threads/{$tid}/callback callback
    - ros2/{$pid}/callbacks/{callback}/calls += 1
    - keep ros2/{$pid}/callbacks/{callback}/node = @{ros2/{$pid}/nodes/{@{ros2/{$pid}/handles/{handle}/node}}}
      if !known_name
    - keep ros2/{$pid}/callbacks/{callback}/topic = @{ros2/{$pid}/handles/{handle}/topic} if !known_name
    - keep ros2/{$pid}/callbacks/{callback}/period = @{ros2/{$pid}/handles/{handle}/period} if !known_name
    - note "some callbacks go by their address; for nodes and topics, start the trace before the program"
      if !known_name && !kind
    - keep ros2/{$pid}/callbacks/{callback}/name = text(
        first(known_node, $comm, $pid), " ",
        first(known_topic, text("timer ", known_period / 1e6, "ms"), kind, "callback"), " ",
        first(brief(known_symbol), hex(callback)))
      if !known_name
    - begin callback/{$pid}/{callback} named first(known_name, hex(callback)) label known_symbol
      every known_period
    - receive latest taken/{$host}/{$tid}/{intra} named first(known_topic, known_name) label known_node
      if kind == "subscription" || !kind
    - receive latest requested/{$host}/{$tid} label known_node if kind == "service"
  ros2:callback_end:
    - pop ros2/{$pid}/threads/{$tid}/callback
    - end callback/{$pid}/{callback}
