"""Simulated studies whose truth is known. Each module has those with no effect, and those with a real one."""

from scenarios import designs, kinds, plain, rows, series, shapes, together, units

MODULES = [plain, together, units, series, shapes, rows, kinds, designs]
NO_EFFECT = {name: draw for module in MODULES for name, draw in module.NO_EFFECT.items()}
REAL_EFFECT = {name: draw for module in MODULES for name, draw in module.REAL_EFFECT.items()}
