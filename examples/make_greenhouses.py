"""Writes greenhouses.csv: 300 simulated beds from each of three greenhouses.

The south house is warmer and the east house is watered more. No other mechanism differs.
"""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
house = np.repeat(["north", "south", "east"], 300)


def noise(deviation):
    return rng.normal(0, deviation, len(house))


sunlight = 8 + noise(1.5)
watering = 20 + 5 * (house == "east") + noise(4)
temperature = 12 + sunlight + 3 * (house == "south") + noise(1.5)
soil_moisture = 40 + 0.9 * watering - temperature + noise(3)
fertiliser = 5 + noise(1)
growth = 1.5 * fertiliser + 0.4 * soil_moisture + noise(2)
harvest = 2 + 0.3 * growth + noise(0.8)

names = ["sunlight", "watering", "temperature", "soil_moisture", "fertiliser", "growth", "harvest"]
table = pd.DataFrame({name: globals()[name].round(2) for name in names}).assign(house=house)
table.to_csv(Path(__file__).with_name("greenhouses.csv"), index=False)
