import os


def test_a_name_needs_no_newline_to_take_effect(model):
    file = model.open("set_event", os.O_WRONLY)
    file.write(b"sched:sched_process_exec", model.caller)
    assert model.cat("set_event") == "sched:sched_process_exec\n"
    file.release()


def test_a_list_may_break_off_in_the_middle_of_a_name(model):
    file = model.open("set_event", os.O_WRONLY)
    file.write(b"sched:sched_switch\nsched:sched_proc", model.caller)
    file.write(b"ess_exec\n", model.caller)
    file.release()
    assert model.cat("set_event") == "sched:sched_switch\nsched:sched_process_exec\n"
