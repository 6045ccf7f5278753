name: zephyr
description: Threads and interrupts, from Zephyr's CTF tracing. Its events name no CPU, so there is one.
requires: [thread_switched_in, thread_switched_out]
events:
  thread_switched_in:
    - cpus/0/thread = thread_id
    - cpus/0/thread = 0 if name == "idle" || name == "idle 0*"
    - threads/{thread_id}/name = name if name != "idle" && name != "idle 0*"
    - threads/{thread_id}/status = "running" if name != "idle" && name != "idle 0*"
    - clear threads/{thread_id}/pending if @{threads/{thread_id}/pending} != unset

  # A switch does not say why the thread left. Only an earlier event can.
  thread_switched_out:
    - cpus/0/thread = 0
    - threads/{thread_id}/name = name if name != "idle" && name != "idle 0*"
    - threads/{thread_id}/status = unknown if name != "idle" && name != "idle 0*"
    - threads/{thread_id}/status = "blocked" if @{threads/{thread_id}/pending}

  thread_pending: &pend
    - threads/{thread_id}/pending = 1
  thread_sched_pend: *pend

  thread_ready: &ready
    - clear threads/{thread_id}/pending
    - threads/{thread_id}/status = "runnable" if @{cpus/0/thread} != thread_id && name != "idle" && name != "idle 0*"
  thread_sched_ready: *ready

  isr_enter:
    - push cpus/0/irq "isr"
    - threads/{@{cpus/0/thread}}/status = "interrupted" if @{cpus/0/thread}

  isr_exit: &exit
    - pop cpus/0/irq
    - threads/{@{cpus/0/thread}}/status = "running" if @{cpus/0/thread} && !@{cpus/0/irq}
  isr_exit_to_scheduler: *exit
