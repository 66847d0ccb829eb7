"""The tracers that hook returns: function_graph, and the classic `return`."""

from typing import TYPE_CHECKING, ClassVar

from kernel_model.machine.structs import Struct
from kernel_model.tracing.output import Printer
from kernel_model.tracing.ring_buffer import RingBuffer
from kernel_model.tracing.tracers.base import FtraceTracer
from kernel_model.tracing.tracers.function_set import Filter
from kernel_model.tracing.tracers.multiplexer import Multiplexer
from kernel_model.tracing.tracers.site_table import SiteSet

if TYPE_CHECKING:
    from kernel_model.kernel import Kernel


class GraphSettings:
    """The top level's files that govern the graph tracer of every instance."""

    def __init__(self, kernel: "Kernel", multiplexer: Multiplexer) -> None:
        self._kernel = kernel
        self.guest = kernel.machine.struct(
            "fgraph_settings", kernel.machine.address("fgraph_settings")
        )
        #: set_graph_function and set_graph_notrace.
        self.filter = multiplexer.follow(Filter(self._load))
        self._tables: list[SiteSet] = []

    @property
    def filters_anything(self) -> bool:
        guest = self.guest
        return bool(guest.functions or guest.hidden or guest.thresh or guest.max_depth)

    def set(self, **members: int) -> None:
        self.guest.set(**members)
        for instance in self._kernel.instances:
            if isinstance(instance.tracer, GraphTracer):
                instance.tracer.reconfigure()

    def _load(self, changed: Filter) -> None:
        sets = {"functions": changed.sets["wanted"], "hidden": changed.sets["notrace"]}
        machine, old = self._kernel.machine, self._tables
        tables = {name: SiteSet(machine, s.sites) for name, s in sets.items() if not s.is_empty}
        self._tables = list(tables.values())
        self.set(**{name: tables[name].guest.address if name in tables else 0 for name in sets})
        for table in old:
            table.free()


class _ReturnHooker(FtraceTracer):
    #: The guest function that hears of each return.
    handler: ClassVar[str]

    def allocate(self) -> Struct:
        guest = self.machine.new("fgraph_ops", tr=self.instance.guest)
        guest.hook.handler = self.machine.address(self.handler)
        return guest

    def release(self) -> None:
        self.instance.kernel.return_hooks.retire(self.guest.hook, self.guest)


class GraphTracer(_ReturnHooker):
    name = "function_graph"
    handler = "trace_graph_return"
    options: ClassVar = {
        "funcgraph-overrun": False,
        "funcgraph-cpu": True,
        "funcgraph-overhead": True,
        "funcgraph-proc": False,
        "funcgraph-duration": True,
        "funcgraph-abstime": False,
        "funcgraph-irqs": True,
        "funcgraph-tail": False,
        "funcgraph-retval": False,
        "funcgraph-retval-hex": False,
    }

    def configure(self) -> tuple[str, bytes]:
        options, settings = self.instance.options, self.instance.kernel.function_tracing.graph
        self.guest.skip_irqs = not options["funcgraph-irqs"]
        self.guest.hook.exclude_sleep = not options["sleep-time"]
        is_filtered = self.guest.skip_irqs or settings.filters_anything
        return "trace_graph_filtered_entry" if is_filtered else "trace_graph_entry", b""

    def printer(self, buffer: RingBuffer) -> Printer:
        from kernel_model.tracing.tracers.graph_output import GraphPrinter

        return GraphPrinter(self.instance, buffer)


class ReturnTracer(_ReturnHooker):
    name = "return"
    handler = "trace_function_return"

    def configure(self) -> tuple[str, bytes]:
        return "prepare_ftrace_return", b""

    def printer(self, buffer: RingBuffer) -> Printer:
        return _ReturnPrinter(self.instance, buffer)


class _ReturnPrinter(Printer):
    """Its own records have no columns before them."""

    def header(self) -> str:
        return f"# tracer: {ReturnTracer.name}\n#\n"

    def bare_line(self, record: bytes) -> str | None:
        if record[0] | record[1] << 8 == self.instance.kernel.machine.constants["TRACE_FN_RET"]:
            return self.body(record) + "\n"
        return super().bare_line(record)
