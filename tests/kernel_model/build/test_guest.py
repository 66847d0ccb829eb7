import capstone


def test_no_code_uses_a_register_that_probes_and_interrupts_do_not_save(model):
    for name in model.kernel.modules.available():
        model.put("sim/modules", name)
    disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    functions = [symbol for symbol in model.kernel.symbols if symbol.is_text and symbol.size]
    assert len(functions) > 300
    assert not {
        function.name
        for function in functions
        for *_, operands in disassembler.disasm_lite(
            model.kernel.text.pristine(function.address, function.size), function.address
        )
        if "mm" in operands or "st(" in operands
    }
