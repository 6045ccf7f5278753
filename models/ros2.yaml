name: ros2
description: Which callback each thread of a ROS 2 process is in, from ros2_tracing.
requires: [ros2:callback_start, ros2:callback_end]
events:
  ros2:rclcpp_callback_register: ros2/{$pid}/callbacks/{callback}/symbol = symbol
  ros2:rclcpp_timer_callback_added: ros2/{$pid}/callbacks/{callback}/kind = "timer"
  ros2:rclcpp_subscription_callback_added: ros2/{$pid}/callbacks/{callback}/kind = "subscription"
  ros2:rclcpp_service_callback_added: ros2/{$pid}/callbacks/{callback}/kind = "service"

  ros2:callback_start:
    - push ros2/{$pid}/threads/{$tid}/callback callback
    - ros2/{$pid}/callbacks/{callback}/calls += 1
  ros2:callback_end: pop ros2/{$pid}/threads/{$tid}/callback
