name: zephyr
description: Threads and interrupts, from Zephyr's CTF tracing.
requires: [thread_switched_in, thread_switched_out]

define:
  # Most builds name no CPU, and have one. Where only some events name theirs, the others cannot be placed.
  named_cpu: [$cpu, cpu_id, core_id, cpu, -1]
  cpu: [$cpu, cpu_id, core_id, cpu, 0]
  placed: named_cpu >= 0 || @{several_cpus} == unset
  current: '@{cpus/{cpu}/thread}'
  switched: '@{cpus/{cpu}/switched}'
  last_in: '@{cpus/{cpu}/last_in}'
  last_cpu: '@{threads/{thread_id}/cpu}'

  # Without CONFIG_THREAD_NAME every name is "unknown", and only the event `idle` shows the idle thread.
  label: [name, unknown]
  named_idle: [name == "idle*" && (name == "idle" || name == "idle 0*" || name == "idle 1*"), false]
  unnamed: [name == "unknown", true]
  is_idle: named_idle || unnamed && @{cpus/{cpu}/idle_thread} == thread_id
  is_current: current == thread_id || is_idle && current == 0
  idles_unnamed: last_in && (!@{threads/{last_in}/name} || @{threads/{last_in}/name} == "unknown")

  # Why a thread is about to leave its CPU, or has left it.
  pending: '@{threads/{thread_id}/pending}'
  is_off_cpu: '@{cpus/{last_cpu}/thread} != thread_id'
  timed: [timeout != 0, true]
  level: [prio, unknown]

events:
  thread_switched_in:
    # If a switch-out is missing, the thread before is no longer here, and this one is nowhere else.
    - threads/{current}/status = unknown if current && current != thread_id
    - cpus/{last_cpu}/switched = unset if named_cpu >= 0 && last_cpu != cpu && !is_off_cpu
    - cpus/{last_cpu}/thread = unset if named_cpu >= 0 && last_cpu != cpu && !is_off_cpu
    - cpus/{cpu}/thread = 0 since switched if current == unset && switched != unset
    - cpus/{cpu}/thread = thread_id
    - cpus/{cpu}/thread = 0 if is_idle
    - cpus/{cpu}/last_in = unset
    - cpus/{cpu}/last_in = thread_id if unnamed
    - threads/{thread_id}/status = "running" if current
    - threads/{thread_id}/cpu = cpu if current
    - threads/{thread_id}/pending = unset if current
    # Some architectures record no isr_exit for an interrupt that ends in a switch.
    - &switch
      - clear cpus/{cpu}/irq
      - cpus/{cpu}/switched = $time
      - several_cpus = 1 if cpu > 0
      - threads/{thread_id}/name = label if !is_idle

  thread_switched_out:
    # If a switch-in is missing, nobody knows who has had the CPU since the last switch.
    - threads/{current}/status = unknown since switched if current && !is_current
    - threads/{thread_id}/status = unknown since switched if !is_current && !is_idle
    - cpus/{cpu}/thread = unset since switched if !is_current
    - cpus/{cpu}/thread = unset
    - cpus/{cpu}/last_in = unset
    # A switch does not say why the thread left. Only an earlier event can.
    - threads/{thread_id}/status = unknown if !is_idle
    - threads/{thread_id}/status = "blocked" if pending && !is_idle
    - threads/{thread_id}/status = unset if pending == "abort"
    - *switch

  idle:
    - cpus/{cpu}/idle_thread = last_in if placed && idles_unnamed
    - threads/{last_in}/status = unset since switched if placed && idles_unnamed
    - cpus/{cpu}/thread = 0 since switched if placed && (current == unset || idles_unnamed)
    - clear cpus/{cpu}/irq if placed

  isr_enter:
    - push cpus/{cpu}/irq "isr" if placed
    - threads/{current}/status = "interrupted" if placed && current

  isr_exit:
    - pop cpus/{cpu}/irq if placed && @{cpus/{cpu}/irq}
    - &resume threads/{current}/status = "running" if placed && current && !@{cpus/{cpu}/irq}
  isr_exit_to_scheduler:
    - clear cpus/{cpu}/irq if placed
    - *resume

  # Most versions record no pend, but these come just before one. Those left out come before a wake-up.
  '*_blocking':
    - threads/{current}/pending = "wait"
      if placed && current && $name != "condvar_signal_*" && $name != "work_poll_*" && $name != "stack_push_*"
      && $name != "queue_*insert_*" && $name != "queue_*append_*" && $name != "queue_*prepend_*"
  '*_sleep_enter':
    - threads/{current}/pending = "sleep" if placed && current && timed
  '*_exit':
    - threads/{current}/pending = unset
      if placed && $name != "isr_exit" && current && @{threads/{current}/pending} != unset && !@{cpus/{cpu}/irq}

  thread_pending: &pend
    - threads/{thread_id}/pending = "wait"
    - &stop threads/{thread_id}/status = "blocked" if is_off_cpu && last_cpu != unset
  thread_sched_pend: *pend
  thread_suspend: &suspend
    - threads/{thread_id}/pending = "sleep" if pending != "wait"
    - *stop
  thread_sched_suspend: *suspend

  thread_ready: &ready
    # A queue also says "blocking" when it takes over a waiting writer's message.
    - threads/{current}/pending = unset
      if placed && current && @{threads/{current}/pending} == "wait" && !@{cpus/{cpu}/irq}
    - threads/{thread_id}/pending = unset if !is_idle
    - threads/{thread_id}/status = "runnable" if is_off_cpu && !is_idle
  thread_sched_ready: *ready
  # These do nothing to a thread that waits for an object.
  thread_resume: &wake
    - threads/{thread_id}/status = "runnable" if is_off_cpu && pending == "sleep"
    - threads/{thread_id}/pending = unset if pending == "sleep"
  thread_wakeup: *wake

  thread_abort: &abort
    - threads/{thread_id}/pending = "abort" if !is_off_cpu
    - threads/{thread_id}/status = unset if is_off_cpu && @{threads/{thread_id}/status} != unset
  thread_sched_abort: *abort

  thread_name_set: threads/{thread_id}/name = label if @{threads/{thread_id}/status} != unset
  '*_priority_set': threads/{thread_id}/priority = level if @{threads/{thread_id}/status} != unset
