"""A FastAPI route that validates an Ising test's body and does nothing else."""

from typing import Literal

from fastapi import FastAPI
from pydantic import BaseModel, Field

app = FastAPI()


class Named(BaseModel):
    kind: Literal["curie_weiss", "regular"]
    theta: float
    degree: int | None = None


class Sparse(BaseModel):
    kind: Literal["sparse"]
    rows: list[int]
    cols: list[int]
    values: list[float]
    field: list[float]


class Body(BaseModel):
    x: list[int]
    model: Named | Sparse = Field(discriminator="kind")
    seed: int


@app.post("/v1/ising/test")
async def validate(body: Body) -> dict[str, int]:
    return {"n": len(body.x)}
