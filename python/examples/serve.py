"""Serves a model over HTTP. A POST to /predict takes a JSON list of rows, and returns a prediction for each.

It needs `pip install fastapi uvicorn pandas`.
"""

import argparse
from typing import Any

import pandas as pd
import uvicorn
from fastapi import FastAPI, HTTPException

import shardboost as sb


def service(model: sb.Model) -> FastAPI:
    def predict(rows: list[dict[str, Any]]) -> Any:
        try:
            return model.predict(pd.DataFrame(rows)).tolist() if rows else []
        except sb.InputError as error:
            raise HTTPException(422, str(error)) from None

    app = FastAPI()
    app.add_api_route("/predict", predict, methods=["POST"])
    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a model file")
    parser.add_argument("--port", type=int, default=8000)
    arguments = parser.parse_args()
    uvicorn.run(service(sb.load(arguments.model)), host="127.0.0.1", port=arguments.port)
