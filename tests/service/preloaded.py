"""What a forked `rareweak` process finds already done."""

import importlib

from rareweak.warm_up import warm_up_steps

for module in ("uvicorn", "rareweak_service.app", "rareweak_service.cli"):
    importlib.import_module(module)
for step in warm_up_steps():
    step()
