// Explains to try, as mongosh prints them, cut down to the fields that matter.

export const twoBranches = `{
  queryPlanner: {
    namespace: 'shop.orders',
    winningPlan: {
      stage: 'SORT', sortPattern: { placed: -1 }, limitAmount: 20,
      inputStage: {
        stage: 'FETCH', filter: { total: { '$gt': 500 } },
        inputStage: {
          stage: 'OR',
          inputStages: [
            { stage: 'IXSCAN', indexName: 'status_1' },
            { stage: 'IXSCAN', indexName: 'shop_1' }
          ]
        }
      }
    }
  },
  executionStats: {
    nReturned: 20,
    executionTimeMillis: 184,
    totalKeysExamined: 48210,
    totalDocsExamined: 47902,
    executionStages: {
      stage: 'SORT', nReturned: 20,
      sortPattern: { placed: -1 }, limitAmount: 20,
      inputStage: {
        stage: 'FETCH', nReturned: 312, docsExamined: 47902,
        filter: { total: { '$gt': 500 } },
        inputStage: {
          stage: 'OR', nReturned: 47902,
          inputStages: [
            {
              stage: 'IXSCAN', nReturned: 46950, keysExamined: 46950,
              keyPattern: { status: 1 }, indexName: 'status_1',
              indexBounds: { status: [ '["open", "open"]' ] }
            },
            {
              stage: 'IXSCAN', nReturned: 1260, keysExamined: 1260,
              keyPattern: { shop: 1 }, indexName: 'shop_1',
              indexBounds: { shop: [ '[7, 7]' ] }
            }
          ]
        }
      }
    }
  },
  ok: 1
}`;

export const collectionScan = `{
  queryPlanner: {
    namespace: 'shop.people',
    winningPlan: {
      stage: 'COLLSCAN',
      filter: { email: { '$eq': 'ada@example.com' } },
      direction: 'forward'
    }
  },
  ok: 1
}`;
