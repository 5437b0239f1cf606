"""The `engine` command with FSDP 2 on CPU processes, which torch can do but Accelerate only switches on for GPUs."""

from accelerate import DistributedType, FullyShardedDataParallelPlugin
from torch.distributed.fsdp import FSDPModule

from engine.cli import main
from trainer.training import loop

start_accelerator = loop.start_accelerator


def start_sharded(*arguments, **options):
    accelerator = start_accelerator(*arguments, **options)
    accelerator.state.distributed_type = DistributedType.FSDP
    accelerator.state.fsdp_plugin = FullyShardedDataParallelPlugin(
        fsdp_version=2,
        auto_wrap_policy="transformer_based_wrap",
        reshard_after_forward=True,
        cpu_ram_efficient_loading=True,
    )
    prepare = accelerator.prepare

    def checked(*parts):
        model, optimiser = prepare(*parts)
        assert sum(isinstance(module, FSDPModule) for module in model.modules()) > 2
        return model, optimiser

    accelerator.prepare = checked
    return accelerator


if __name__ == "__main__":
    loop.start_accelerator = start_sharded
    main()
